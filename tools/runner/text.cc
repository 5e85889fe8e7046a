#include "tools/runner/text.h"

#include <bit>
#include <cstdint>
#include <cstdio>

namespace wick::tools {
namespace {

bool is_harmless(uint32_t code) {
  // Controls, line separators and direction marks, surrogates, and what XML forbids.
  static constexpr uint32_t kBanned[][2] = {{0, 0x1f},        {0x7f, 0x9f},     {0x61c, 0x61c},   {0x200e, 0x200f},
                                            {0x2028, 0x202e}, {0x2066, 0x2069}, {0xd800, 0xdfff}, {0xfffe, 0xffff}};
  for (const auto& [first, last] : kBanned) {
    if (code >= first && code <= last) return false;
  }
  return code <= 0x10ffff;
}

// The bytes of the first character, or 0 if it must be escaped.
size_t harmless_length(std::string_view text) {
  static constexpr uint32_t kLowest[] = {0, 0, 0x80, 0x800, 0x10000};  // By length.
  const auto lead = static_cast<uint8_t>(text[0]);
  const auto length = static_cast<size_t>(std::countl_one(lead));
  if (length == 0) return is_harmless(lead) ? 1 : 0;
  if (length == 1 || length > 4 || length > text.size()) return 0;
  uint32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  return code >= kLowest[length] && is_harmless(code) ? length : 0;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    size_t length = harmless_length(text);
    result += text.substr(0, length);
    if (length == 0) {
      char escape[8];
      std::snprintf(escape, sizeof(escape), "\\x%02x", static_cast<uint8_t>(text[length++]));
      result += escape;
    }
    text.remove_prefix(length);
  }
  return result;
}

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (const char letter : printable(text)) {
    if (letter == '"' || letter == '\\') quoted.push_back('\\');
    quoted.push_back(letter);
  }
  return quoted + "\"";
}

std::string xml_text(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text)) {
    const bool is_markup = std::string_view("<>&\"'").find(letter) != std::string_view::npos;
    escaped += is_markup ? "&#" + std::to_string(letter) + ";" : std::string(1, letter);
  }
  return escaped;
}

}  // namespace wick::tools
