#include "tasks/tokenizer/vocabulary.h"

#include "tasks/base/failure.h"

namespace wick::tasks {

std::string_view checked_spelling(std::string_view spelling) {
  constexpr size_t kMostBytes = 2048;
  if (spelling.size() > kMostBytes) fail(WICK_LIMIT_EXCEEDED, "a token has more than ", kMostBytes, " bytes");
  return spelling;
}

Vocabulary::Vocabulary(Json spec) {
  const auto add = [&](std::string_view spelling, Token token) {
    if (token > kLargestToken) fail(WICK_LIMIT_EXCEEDED, "it has more than ", kLargestToken, " tokens");
    if (token >= size()) ranges_.resize(token + 1);
    if (ranges_[token].size > 0) fail(WICK_INVALID_FILE, "two tokens have the number ", token);
    ranges_[token] = {static_cast<uint32_t>(spellings_.size()), static_cast<uint32_t>(spelling.size())};
    spellings_ += checked_spelling(spelling);
  };
  if (spec.is_array()) {
    spec.for_each_item([&](Json entry) { add(entry.item(0).text(), size()); });
  } else {
    spec.for_each_member([&](std::string_view spelling, Json token) { add(spelling, token.integer(kLargestToken)); });
  }
  table_ = IndexTable(ranges_.size());
  for (Token token = 0; token < size(); ++token) {
    if (ranges_[token].size > 0) table_[slot_of(spelling(token))] = token;
  }
}

std::string_view Vocabulary::spelling(Token token) const {
  if (token < 0 || token >= size()) return {};
  return {spellings_.data() + ranges_[token].start, ranges_[token].size};
}

Token Vocabulary::find(std::string_view spelling) const {
  static_assert(IndexTable::kEmpty == kNoToken);
  return table_[slot_of(spelling)];
}

size_t Vocabulary::slot_of(std::string_view key) const {
  return table_.find(table_.hash(key), [&](Token token) { return spelling(token) == key; });
}

}  // namespace wick::tasks
