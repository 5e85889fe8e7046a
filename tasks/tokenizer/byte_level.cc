#include "tasks/tokenizer/byte_level.h"

#include <array>
#include <cstdint>

#include "tasks/base/unicode.h"

namespace wick::tasks {
namespace {

// A visible byte of Latin-1 is its own character, and the others take those from U+0100 on.
struct Alphabet {
  constexpr Alphabet() {
    bytes.fill(-1);
    char32_t spare = 0x100;
    for (int16_t byte = 0; byte < 256; ++byte) {
      const bool is_visible = (byte > ' ' && byte <= '~') || (byte > 0xA0 && byte != 0xAD);
      codes[byte] = is_visible ? byte : spare++;
      bytes[codes[byte]] = byte;
    }
  }

  std::array<char32_t, 256> codes{};
  std::array<int16_t, 512> bytes{};
};

constexpr Alphabet kAlphabet;

}  // namespace

std::string to_byte_alphabet(std::string_view bytes) {
  std::string text;
  for (const uint8_t byte : bytes) text += character_of(kAlphabet.codes[byte]);
  return text;
}

std::string from_byte_alphabet(std::string_view token) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty(); rest.remove_prefix(first_character(rest).size())) {
    const char32_t code = code_of(rest);
    if (code >= kAlphabet.bytes.size() || kAlphabet.bytes[code] < 0) return std::string(token);
    bytes += static_cast<char>(kAlphabet.bytes[code]);
  }
  return bytes;
}

std::string byte_token(char byte) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  return {'<', '0', 'x', kDigits[static_cast<uint8_t>(byte) / 16], kDigits[static_cast<uint8_t>(byte) % 16], '>'};
}

}  // namespace wick::tasks
