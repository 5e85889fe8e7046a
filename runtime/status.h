// How everything in Wick fails: a code that is returned, and a message in a buffer that the caller owns.
#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "kernels/float64.h"
#include "kernels/index.h"

// Building with -DWICK_MESSAGES=0 removes the words and keeps the checks.
#ifndef WICK_MESSAGES
#define WICK_MESSAGES 1
#endif

namespace wick {

// The numbers are those of wick_status, which says what each means.
// clang-format off
enum class [[nodiscard]] Status : uint8_t {
  kOk,
  kInvalidFile,
  kUnsupported,
  kNotFound,
  kInvalidInput,
  kInvalidArgument,
  kOutOfMemory,
  kLimitExceeded,
  kCancelled,
  kBusy,
  kIoError,
  kBackendFailed,
};
// clang-format on

// Builds a NUL-terminated message without printf or a heap. What does not fit is cut.
class Diagnostic {
 public:
  constexpr Diagnostic() = default;  // Discards messages.
  constexpr explicit Diagnostic(std::span<char> buffer) : buffer_(buffer) {}

  std::string_view message() const { return {buffer_.data(), size_}; }

  // Replaces the message. Each {} in `format` takes the next value, which needs an overload of write().
  template <class... Values>
  [[gnu::cold, gnu::noinline]] void set(const char* format, Values... values) {
    size_ = 0;
    add(format, values...);
  }

  template <class... Values>
  void add(const char* format, const Values&... values) {
    ((format = add_until_placeholder(format), write(*this, values)), ...);
    add_until_placeholder(format);
  }

  // Puts the place of a failure in front of its message.
  template <class... Values>
  [[gnu::cold]] void prefix(const char* format, const Values&... values) {
    const size_t start = make_room_for_prefix();
    add(format, values...);
    move_to_front(start);
  }

  // Control characters become '?', since names come from the file and messages go to terminals.
  void add_text(std::string_view text);

 private:
  const char* add_until_placeholder(const char* format);
  size_t make_room_for_prefix();
  void move_to_front(size_t start);

  std::span<char> buffer_;
  size_t size_ = 0;
};

void write_integer(Diagnostic& diagnostic, uint64_t magnitude, bool negative);
void write(Diagnostic& diagnostic, double value);
inline void write(Diagnostic& diagnostic, float value) { write(diagnostic, float_cast<double>(value)); }
inline void write(Diagnostic& diagnostic, FloatPair value) { write(diagnostic, float_cast<double>(value)); }
void write(Diagnostic& diagnostic, std::span<const Index> shape);
inline void write(Diagnostic& diagnostic, std::string_view text) { diagnostic.add_text(text); }
inline void write(Diagnostic& diagnostic, const char* text) { diagnostic.add_text(text); }

template <std::integral T>
void write(Diagnostic& diagnostic, T value) {
  if constexpr (std::same_as<T, bool>) {
    diagnostic.add_text(value ? "True" : "False");
  } else if constexpr (std::signed_integral<T>) {
    const auto bits = static_cast<uint64_t>(int64_t{value});
    write_integer(diagnostic, value < 0 ? 0 - bits : bits, value < 0);
  } else {
    write_integer(diagnostic, value, false);
  }
}

}  // namespace wick

// Runs a statement that only adds words. The compiler checks it in every build.
#define WICK_SAY(statement)         \
  do {                              \
    if (WICK_MESSAGES) (statement); \
  } while (false)

// An expression that sets the message and gives the status: return WICK_FAIL(error, kNotFound, "no {}", name);
#define WICK_FAIL(diagnostic, code, ...) \
  ((WICK_MESSAGES ? (diagnostic).set(__VA_ARGS__) : void()), ::wick::Status::code)

// Returns a failure unless the condition holds.
#define WICK_REQUIRE(diagnostic, condition, code, ...)                                      \
  do {                                                                                      \
    if (__builtin_expect(!(condition), 0)) return WICK_FAIL(diagnostic, code, __VA_ARGS__); \
  } while (false)

// Passes a failure on.
#define WICK_TRY(...)                                                                        \
  do {                                                                                       \
    const ::wick::Status wick_try_status = (__VA_ARGS__);                                    \
    if (__builtin_expect(wick_try_status != ::wick::Status::kOk, 0)) return wick_try_status; \
  } while (false)
