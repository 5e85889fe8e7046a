// The tokens that are found in a text before anything splits it, among them the special ones.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/base/json.h"
#include "tasks/tokenizer/lookup.h"
#include "tasks/tokenizer/pattern.h"
#include "tasks/tokenizer/vocabulary.h"

namespace wick::tasks {

struct AddedToken {
  Token token;
  std::string spelling;
  std::string normalized_spelling;
  bool is_special;
  bool is_normalized;  // It is looked for after the normalizers, not before.
  bool is_whole_word;
  bool takes_spaces_before;
  bool takes_spaces_after;
};

class AddedTokens {
 public:
  // Which tokens to look for, and by which spelling.
  enum Stage {
    kRaw,
    kNormalized,
    kAll,  // Those of both, by their own spelling.
  };

  // A stretch of text, or else a token.
  struct Part {
    std::string_view text;
    Token token = kNoToken;
  };

  // May turn down a token that is found at some byte.
  using Accepts = std::function<bool(const AddedToken&, size_t)>;

  AddedTokens(Json spec, const Vocabulary& vocabulary, const std::function<std::string(std::string_view)>& normalize);
  AddedTokens(const AddedTokens&) = delete;

  std::span<const AddedToken> all() const { return tokens_; }
  const AddedToken* find(Token token) const;
  const AddedToken* find(std::string_view spelling) const;

  std::vector<Part> split(std::string_view text, Stage stage, const Accepts& accepts) const;

 private:
  std::vector<AddedToken> tokens_;  // By number.
  PrefixSet by_stage_[3];
  Pattern word_ = Pattern::regex("[" + std::string(kWordCharacter) + "]");
  Pattern space_ = Pattern::regex("\\s");
};

}  // namespace wick::tasks
