// SentencePiece's precompiled normalization: a double-array trie of texts, and what each is replaced with.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace wick::tasks {

class CharacterMap {
 public:
  explicit CharacterMap(std::string_view base64);

  std::string operator()(std::string_view text, size_t most_bytes) const;

 private:
  // That of the shortest key which `text` starts with.
  std::optional<std::string_view> replacement_for(std::string_view text) const;

  std::vector<uint32_t> trie_;
  std::string replacements_;  // Each ends with a NUL.
};

}  // namespace wick::tasks
