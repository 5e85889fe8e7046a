// The tokens of a tokenizer's model, by number and by spelling.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tasks/base/json.h"
#include "tasks/tokenizer/lookup.h"

namespace wick::tasks {

inline constexpr Token kLargestToken = (1 << 22) - 1;

// Fails if the spelling is too long for a token.
std::string_view checked_spelling(std::string_view spelling);

class Vocabulary {
 public:
  // An object of numbers by spelling, or a list of lists that start with the spelling.
  explicit Vocabulary(Json spec);

  Token size() const { return static_cast<Token>(ranges_.size()); }
  // Empty for a number that is no token.
  std::string_view spelling(Token token) const;
  Token find(std::string_view spelling) const;

 private:
  struct Range {
    uint32_t start = 0;
    uint32_t size = 0;
  };

  size_t slot_of(std::string_view spelling) const;

  std::string spellings_;
  std::vector<Range> ranges_;
  IndexTable table_;
};

}  // namespace wick::tasks
