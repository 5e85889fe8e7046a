// Unigram: of all the ways to spell a word, the one whose tokens' scores add up to the most.
#include "tasks/base/unicode.h"
#include "tasks/tokenizer/segmenter.h"

namespace wick::tasks {
namespace {

class Unigram {
 public:
  Unigram(Json spec, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        unknown_(spec["unk_id"].is_null() ? kNoToken : spec["unk_id"].integer(vocabulary.size() - 1)),
        falls_to_bytes_(spec["byte_fallback"].flag_or(false)) {
    constexpr double kUnknownPenalty = 10;
    spec["vocab"].for_each_item([&](Json entry) { scores_.push_back(entry.item(1).number()); });
    if (!scores_.empty()) unknown_score_ = *std::min_element(scores_.begin(), scores_.end()) - kUnknownPenalty;
    std::vector<PrefixSet::Entry> pieces;
    pieces.reserve(vocabulary.size());
    for (Token token = 0; token < vocabulary.size(); ++token) pieces.push_back({vocabulary.spelling(token), token});
    pieces_ = PrefixSet(std::move(pieces));
  }

  void operator()(std::string_view word, const Forbidden& forbidden, std::vector<Token>& tokens) const {
    const std::vector<Path> best = best_paths(word, forbidden);
    std::vector<PrefixSet::Entry> backwards;
    for (size_t end = word.size(); end > 0;) {
      const Token token = best[end].token;
      size_t start = best[end].start;
      while (token == unknown_ && start > 0 && best[start].token == unknown_) start = best[start].start;
      backwards.push_back({word.substr(start, end - start), token});
      end = start;
    }
    for (auto piece = backwards.rbegin(); piece != backwards.rend(); ++piece) {
      const bool is_unknown = piece->value == unknown_ && piece->key != vocabulary_.spelling(unknown_);
      if (!is_unknown || !falls_to_bytes_ || !append_bytes(piece->key, vocabulary_, tokens))
        tokens.push_back(piece->value);
    }
  }

 private:
  // The best way to spell a word up to some byte, by its last token.
  struct Path {
    double score = 0;
    size_t start = 0;
    Token token = kNoToken;
  };

  std::vector<Path> best_paths(std::string_view word, const Forbidden& forbidden) const {
    std::vector<Path> best(word.size() + 1);
    for (size_t start = 0; start < word.size();) {
      const auto offer = [&](size_t length, Token token, double score) {
        Path& path = best[start + length];
        score += best[start].score;
        if (path.token == kNoToken || score > path.score) path = {score, start, token};
      };
      const size_t character = first_character(word.substr(start)).size();
      bool has_character = false;
      pieces_.for_each_prefix(word.substr(start), [&](const PrefixSet::Entry& piece) {
        if (forbidden(piece.value)) return;
        offer(piece.key.size(), piece.value, scores_[piece.value]);
        has_character = has_character || piece.key.size() == character;
      });
      if (!has_character) offer(character, unknown_token(unknown_), unknown_score_);
      start += character;
    }
    return best;
  }

  const Vocabulary& vocabulary_;
  Token unknown_;
  bool falls_to_bytes_;
  std::vector<double> scores_;
  double unknown_score_ = 0;
  PrefixSet pieces_;
};

}  // namespace

Segmenter read_unigram(Json spec, const Vocabulary& vocabulary) { return Unigram(spec, vocabulary); }

}  // namespace wick::tasks
