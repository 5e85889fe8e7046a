#include "runtime/status.h"

#include <algorithm>
#include <cmath>

#include "runtime/value.h"

namespace wick {

void Diagnostic::add_text(std::string_view text) {
  if (buffer_.empty()) return;
  for (const char c : text) {
    if (size_ + 1 == buffer_.size()) break;
    buffer_[size_++] = static_cast<unsigned char>(c) < ' ' || c == '\x7f' ? '?' : c;
  }
  buffer_[size_] = '\0';
}

const char* Diagnostic::add_until_placeholder(const char* format) {
  const char* end = format;
  while (*end != '\0' && (end[0] != '{' || end[1] != '}')) ++end;
  add_text({format, static_cast<size_t>(end - format)});
  return *end == '\0' ? end : end + 2;
}

size_t Diagnostic::make_room_for_prefix() {
  size_ = std::min(size_, buffer_.size() / 4 * 3);
  return size_;
}

void Diagnostic::move_to_front(size_t start) {
  char* text = buffer_.data();
  std::reverse(text, text + start);
  std::reverse(text + start, text + size_);
  std::reverse(text, text + size_);
}

void write_integer(Diagnostic& diagnostic, uint64_t magnitude, bool negative) {
  char digits[21];
  size_t first = sizeof(digits);
  do {
    digits[--first] = static_cast<char>('0' + magnitude % 10);
    magnitude /= 10;
  } while (magnitude != 0);
  if (negative) digits[--first] = '-';
  diagnostic.add_text({digits + first, sizeof(digits) - first});
}

// Seven significant digits, with an exponent only for very large and very small numbers.
void write(Diagnostic& diagnostic, double number) {
  Wide value = number;
  if (wide::isnan(value)) return diagnostic.add_text("nan");
  if (value < 0) diagnostic.add_text("-");
  value = wide::abs(value);
  if (wide::isinf(value)) return diagnostic.add_text("inf");

  int exponent = 0;
  if (value >= 1e7 || (value != 0 && value < 1e-3)) {
    for (; value < 1; --exponent) value *= 10;
    for (; value >= 9.9999995; ++exponent) value /= 10;  // Which would round to 10.
  }
  uint32_t unit = 1;
  for (; value != 0 && value < 1e6; unit *= 10) value *= 10;
  const uint32_t digits = static_cast<uint32_t>(truncate_to<int64_t>(2 * value + 1)) / 2;
  diagnostic.add("{}.", digits / unit);
  uint32_t fraction = digits % unit;
  do {
    unit = std::max<uint32_t>(unit / 10, 1);
    write(diagnostic, fraction / unit);
    fraction %= unit;
  } while (fraction != 0);
  if (exponent != 0) diagnostic.add("e{}", exponent);
}

void write(Diagnostic& diagnostic, std::span<const Index> shape) {
  diagnostic.add_text("[");
  for (size_t d = 0; d < shape.size(); ++d) diagnostic.add(d == 0 ? "{}" : ", {}", shape[d]);
  diagnostic.add_text("]");
}

}  // namespace wick
