#include "tasks/tokenizer/character_map.h"

#include <cstring>

#include "tasks/base/failure.h"
#include "tasks/base/unicode.h"
#include "tasks/tokenizer/pattern.h"

namespace wick::tasks {
namespace {

[[noreturn]] void fail_as_damaged() { fail(WICK_INVALID_FILE, "the precompiled_charsmap is damaged"); }

std::string from_base64(std::string_view text) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0, count = 0;
  for (const char digit : text.substr(0, text.find_last_not_of('=') + 1)) {
    const size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) fail_as_damaged();
    bits = bits << 6 | value;
    count += 6;
    if (count >= 8) bytes += static_cast<char>(bits >> (count -= 8));
  }
  return bytes;
}

// The fields of a unit of the trie.
uint32_t children_of(uint32_t unit) { return (unit >> 10) << ((unit & 0x200) != 0 ? 8 : 0); }
uint32_t label_of(uint32_t unit) { return unit & 0x8000'00FF; }
bool ends_key(uint32_t unit) { return (unit & 0x100) != 0; }
uint32_t value_of(uint32_t unit) { return unit & 0x7FFF'FFFF; }

}  // namespace

CharacterMap::CharacterMap(std::string_view base64) {
  const std::string bytes = from_base64(base64);
  uint32_t trie_bytes = 0;
  if (bytes.size() < sizeof(trie_bytes)) fail_as_damaged();
  std::memcpy(&trie_bytes, bytes.data(), sizeof(trie_bytes));
  if (trie_bytes == 0 || trie_bytes % 4 != 0 || trie_bytes > bytes.size() - 4) fail_as_damaged();
  trie_.resize(trie_bytes / 4);
  std::memcpy(trie_.data(), &bytes[4], trie_bytes);
  replacements_ = bytes.substr(4 + trie_bytes);
}

std::optional<std::string_view> CharacterMap::replacement_for(std::string_view text) const {
  const auto unit_at = [&](uint32_t index) { return index < trie_.size() ? trie_[index] : UINT32_MAX; };
  uint32_t node = children_of(trie_[0]);
  for (const uint8_t byte : text) {
    const uint32_t unit = unit_at(node ^ byte);
    if (byte == 0 || label_of(unit) != byte) break;
    node ^= byte ^ children_of(unit);
    if (!ends_key(unit)) continue;
    const uint32_t offset = value_of(unit_at(node));
    if (offset > replacements_.size()) fail_as_damaged();
    const std::string_view replacement = replacements_.c_str() + offset;
    if (valid_length(replacement) < replacement.size()) fail_as_damaged();
    return replacement;
  }
  return std::nullopt;
}

// The tokenizers package replaces a short grapheme as a whole, where SentencePiece takes the longest key.
std::string CharacterMap::operator()(std::string_view text, size_t most_bytes) const {
  constexpr size_t kShort = 6;
  std::string result;
  for (std::string_view grapheme : graphemes_of(text)) {
    const bool is_whole = grapheme.size() < kShort && replacement_for(grapheme);
    while (!grapheme.empty()) {
      const std::string_view part = is_whole ? grapheme : first_character(grapheme);
      result += replacement_for(part).value_or(part);
      grapheme.remove_prefix(part.size());
      limit_growth(result.size(), most_bytes);
    }
  }
  return result;
}

}  // namespace wick::tasks
