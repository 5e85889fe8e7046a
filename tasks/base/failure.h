// How this library fails: by an exception, which its C functions turn into a status and a message.
#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>

#include "wick/wick.h"

namespace wick::tasks {

struct Failure : std::runtime_error {
  Failure(wick_status status, const std::string& message) : std::runtime_error(message), status(status) {}
  wick_status status;
};

// The message is the parts, which are texts and numbers, one after the other.
template <class... Parts>
[[noreturn]] void fail(wick_status status, const Parts&... parts) {
  std::string message;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      message += std::to_string(part);
    } else {
      message += part;
    }
  };
  (append(parts), ...);
  throw Failure(status, message);
}

// Puts `subject` before whatever goes wrong in `body`.
template <class Body>
auto concerning(std::string_view subject, const Body& body) {
  try {
    return body();
  } catch (const Failure& failure) {
    fail(failure.status, subject, ": ", failure.what());
  }
}

// Calls a fallible function of wick.h.
template <class Function, class... Arguments>
void check(Function function, Arguments... arguments) {
  wick_error error;
  if (const wick_status status = function(arguments..., &error); status != WICK_OK) fail(status, error.message);
}

}  // namespace wick::tasks
