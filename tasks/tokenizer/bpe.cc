// Byte-pair encoding: a word starts as characters, and neighbours merge in the order of a list.
#include <queue>

#include "tasks/base/failure.h"
#include "tasks/base/unicode.h"
#include "tasks/tokenizer/segmenter.h"

namespace wick::tasks {
namespace {

class Bpe {
 public:
  Bpe(Json spec, const Vocabulary& vocabulary)
      : vocabulary_(vocabulary),
        prefix_(checked_spelling(spec["continuing_subword_prefix"].text_or(""))),
        suffix_(checked_spelling(spec["end_of_word_suffix"].text_or(""))),
        drops_unknown_(spec["unk_token"].is_null()),
        unknown_(vocabulary.find(spec["unk_token"].text_or(""))),
        fuses_unknown_(spec["fuse_unk"].flag_or(false)),
        falls_to_bytes_(spec["byte_fallback"].flag_or(false)),
        tries_whole_word_(spec["ignore_merges"].flag_or(false)) {
    spec["merges"].for_each_item([&](Json merge) {
      if (merge.is_array()) return add_merge(merge.item(0).text(), merge.item(1).text());
      const std::string_view line = merge.text();
      const size_t space = line.find(' ');
      if (space == std::string_view::npos) fail(WICK_INVALID_FILE, "merge ", merges_.size(), " is not two tokens");
      if (!line.starts_with("#version")) add_merge(line.substr(0, space), line.substr(space + 1));
    });
    ranks_ = IndexTable(merges_.size());
    for (int32_t rank = 0; rank < std::ssize(merges_); ++rank) {
      ranks_[slot_of(merges_[rank].left, merges_[rank].right)] = rank;
    }
  }

  void operator()(std::string_view word, const Forbidden& forbidden, std::vector<Token>& tokens) const {
    const Token whole = tries_whole_word_ ? vocabulary_.find(word) : kNoToken;
    if (whole != kNoToken && !forbidden(whole)) return tokens.push_back(whole);
    for (const Token token : merged(characters_of(word, forbidden), forbidden)) {
      if (token != kNoToken) tokens.push_back(token);
    }
  }

 private:
  struct Merge {
    Token left, right, result;
  };

  void add_merge(std::string_view left, std::string_view right) {
    const std::string joined = std::string(left).append(right.substr(std::min(prefix_.size(), right.size())));
    const Merge merge{vocabulary_.find(left), vocabulary_.find(right), vocabulary_.find(joined)};
    if (std::min({merge.left, merge.right, merge.result}) == kNoToken) {
      fail(WICK_INVALID_FILE, "merge ", merges_.size(), " has a token that is not in the vocabulary");
    }
    merges_.push_back(merge);
  }

  size_t slot_of(Token left, Token right) const {
    const auto is_pair = [&](int32_t rank) { return merges_[rank].left == left && merges_[rank].right == right; };
    return ranks_.find(ranks_.hash(static_cast<uint64_t>(left) << 32 | static_cast<uint32_t>(right)), is_pair);
  }

  std::vector<Token> characters_of(std::string_view word, const Forbidden& forbidden) const {
    std::vector<Token> tokens;
    bool follows_unknown = false;
    for (size_t at = 0; at < word.size();) {
      const std::string_view character = first_character(word.substr(at));
      std::string spelling = (at > 0 ? prefix_ : "") + std::string(character);
      at += character.size();
      if (at == word.size()) spelling += suffix_;
      const Token token = vocabulary_.find(spelling);
      const bool is_known = token != kNoToken && !forbidden(token);
      if (is_known) tokens.push_back(token);
      const bool is_unknown = !is_known && !(falls_to_bytes_ && append_bytes(spelling, vocabulary_, tokens));
      if (is_unknown && !drops_unknown_ && !(fuses_unknown_ && follows_unknown))
        tokens.push_back(unknown_token(unknown_));
      follows_unknown = is_unknown;
    }
    return tokens;
  }

  // A token that has merged into its left neighbour becomes kNoToken. A queue keeps a long word from being quadratic.
  std::vector<Token> merged(std::vector<Token> tokens, const Forbidden& forbidden) const {
    using Candidate = std::pair<int32_t, ptrdiff_t>;  // A rank, and the position of the left token.
    const ptrdiff_t count = std::ssize(tokens);
    std::vector<ptrdiff_t> before(count + 1), after(count);
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
    const auto rank_at = [&](ptrdiff_t i) {
      return i >= 0 && after[i] < count ? ranks_[slot_of(tokens[i], tokens[after[i]])] : IndexTable::kEmpty;
    };
    const auto offer = [&](ptrdiff_t i) {
      const int32_t rank = rank_at(i);
      if (rank != IndexTable::kEmpty && !forbidden(merges_[rank].result)) queue.emplace(rank, i);
    };
    for (ptrdiff_t i = 0; i < count; ++i) {
      before[i] = i - 1;
      after[i] = i + 1;
      offer(i);
    }
    while (!queue.empty()) {
      const auto [rank, i] = queue.top();
      queue.pop();
      if (rank_at(i) != rank) continue;
      tokens[i] = merges_[rank].result;
      tokens[after[i]] = kNoToken;
      after[i] = after[after[i]];
      before[after[i]] = i;
      offer(before[i]);
      offer(i);
    }
    return tokens;
  }

  const Vocabulary& vocabulary_;
  std::string prefix_, suffix_;
  bool drops_unknown_;
  Token unknown_;
  bool fuses_unknown_, falls_to_bytes_, tries_whole_word_;
  std::vector<Merge> merges_;  // By rank.
  IndexTable ranks_;
};

}  // namespace

Segmenter read_bpe(Json spec, const Vocabulary& vocabulary) { return Bpe(spec, vocabulary); }

}  // namespace wick::tasks
