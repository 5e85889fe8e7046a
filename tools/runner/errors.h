// How the tools fail. They are programs, not libraries, so they throw, and main() picks the exit status.
#pragma once

#include <stdexcept>
#include <string>

#include "wick/module.h"

namespace wick::tools {

// A file or a call was refused: exit status 1.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The command line is wrong: exit status 2.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

inline void require(const Result<>& result) {
  if (!result) throw Refusal(result.error().message);
}

template <class T>
T value_of(Result<T> result) {
  require(result);
  return std::move(*result);
}

// Runs `action`, and puts `place` (a path, say) before the message of any refusal.
template <class Action>
auto at(const std::string& place, const Action& action) {
  try {
    return action();
  } catch (const Refusal& refusal) {
    throw Refusal(place + ": " + refusal.what());
  }
}

}  // namespace wick::tools
