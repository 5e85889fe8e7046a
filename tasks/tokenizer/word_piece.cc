// WordPiece: the longest token at each place. A word that cannot be spelled so is unknown as a whole.
#include "tasks/base/unicode.h"
#include "tasks/tokenizer/segmenter.h"

namespace wick::tasks {
namespace {

class WordPiece {
 public:
  WordPiece(Json spec, const Vocabulary& vocabulary)
      : unknown_(vocabulary.find(spec["unk_token"].text())),
        most_characters_(spec["max_input_chars_per_word"].integer(INT32_MAX)) {
    const std::string_view prefix = spec["continuing_subword_prefix"].text();
    std::vector<PrefixSet::Entry> starts, continuations;
    for (Token token = 0; token < vocabulary.size(); ++token) {
      const std::string_view spelling = vocabulary.spelling(token);
      starts.push_back({spelling, token});
      if (spelling.starts_with(prefix)) continuations.push_back({spelling.substr(prefix.size()), token});
    }
    starts_ = PrefixSet(std::move(starts));
    continuations_ = PrefixSet(std::move(continuations));
  }

  void operator()(std::string_view word, const Forbidden& forbidden, std::vector<Token>& tokens) const {
    const size_t earlier = tokens.size();
    if (is_too_long(word) || !spell(word, forbidden, tokens)) {
      tokens.resize(earlier);
      tokens.push_back(unknown_token(unknown_));
    }
  }

 private:
  bool is_too_long(std::string_view word) const {
    for (int count = 0; count < most_characters_ && !word.empty(); ++count) {
      word.remove_prefix(first_character(word).size());
    }
    return !word.empty();
  }

  bool spell(std::string_view word, const Forbidden& forbidden, std::vector<Token>& tokens) const {
    for (const PrefixSet* pieces = &starts_; !word.empty(); pieces = &continuations_) {
      const PrefixSet::Entry* longest = nullptr;
      pieces->for_each_prefix(word, [&](const auto& piece) { longest = forbidden(piece.value) ? longest : &piece; });
      if (longest == nullptr) return false;
      tokens.push_back(longest->value);
      word.remove_prefix(longest->key.size());
    }
    return true;
  }

  Token unknown_;
  int most_characters_;
  PrefixSet starts_, continuations_;
};

}  // namespace

Segmenter read_word_piece(Json spec, const Vocabulary& vocabulary) { return WordPiece(spec, vocabulary); }

}  // namespace wick::tasks
