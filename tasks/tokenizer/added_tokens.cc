#include "tasks/tokenizer/added_tokens.h"

#include "tasks/base/failure.h"
#include "tasks/base/unicode.h"

namespace wick::tasks {
namespace {

constexpr size_t kMostTokens = 1 << 17;
constexpr size_t kMostBytes = 4 << 20;  // Of all spellings, since each goes through the normalizers.

std::string_view last_character(std::string_view text) {
  size_t start = text.size();
  while (start > 0 && (text[--start] & 0xC0) == 0x80) continue;
  return text.substr(start);
}

}  // namespace

AddedTokens::AddedTokens(Json spec, const Vocabulary& vocabulary,
                         const std::function<std::string(std::string_view)>& normalize) {
  size_t bytes = 0;
  const auto add = [&](Json entry) {
    const std::string spelling(checked_spelling(entry["content"].text()));
    const bool is_special = entry["special"].flag_or(false), is_normalized = entry["normalized"].flag_or(!is_special);
    const Token known = vocabulary.find(spelling);
    tokens_.push_back({.token = known != kNoToken ? known : entry["id"].integer(kLargestToken),
                       .spelling = spelling,
                       .normalized_spelling = is_normalized ? normalize(spelling) : spelling,
                       .is_special = is_special,
                       .is_normalized = is_normalized,
                       .is_whole_word = entry["single_word"].flag_or(false),
                       .takes_spaces_before = entry["lstrip"].flag_or(false),
                       .takes_spaces_after = entry["rstrip"].flag_or(false)});
    bytes += spelling.size() + checked_spelling(tokens_.back().normalized_spelling).size();
    if (tokens_.size() > kMostTokens || bytes > kMostBytes) fail(WICK_LIMIT_EXCEEDED, "it has too many added tokens");
  };
  if (!spec.is_null()) spec.for_each_item(add);
  std::stable_sort(tokens_.begin(), tokens_.end(), [](const auto& a, const auto& b) { return a.token < b.token; });

  std::vector<PrefixSet::Entry> entries[3];
  for (int32_t i = 0; i < std::ssize(tokens_); ++i) {
    const AddedToken& token = tokens_[i];
    entries[token.is_normalized ? kNormalized : kRaw].push_back({token.normalized_spelling, i});
    entries[kAll].push_back({token.spelling, i});
  }
  for (const Stage stage : {kRaw, kNormalized, kAll}) by_stage_[stage] = PrefixSet(std::move(entries[stage]));
}

const AddedToken* AddedTokens::find(Token token) const {
  const auto found =
      std::partition_point(tokens_.begin(), tokens_.end(), [&](auto& each) { return each.token < token; });
  return found != tokens_.end() && found->token == token ? &*found : nullptr;
}

const AddedToken* AddedTokens::find(std::string_view spelling) const {
  const auto found =
      std::find_if(tokens_.begin(), tokens_.end(), [&](auto& each) { return each.spelling == spelling; });
  return found != tokens_.end() ? &*found : nullptr;
}

std::vector<AddedTokens::Part> AddedTokens::split(std::string_view text, Stage stage, const Accepts& accepts) const {
  std::vector<Part> parts;
  size_t taken = 0;
  for (size_t at = 0; at < text.size();) {
    const PrefixSet::Entry* const found = by_stage_[stage].longest_prefix(text.substr(at));
    if (found == nullptr) {
      ++at;
      continue;
    }
    const AddedToken& token = tokens_[found->value];
    size_t start = at, end = at += found->key.size();
    const auto before = [&] { return last_character(text.substr(0, start)); };
    const auto after = [&] { return first_character(text.substr(end)); };
    if (!accepts(token, start) || (token.is_whole_word && (word_.matches(before()) || word_.matches(after()))))
      continue;
    while (token.takes_spaces_before && start > taken && space_.matches(before())) start -= before().size();
    if (token.takes_spaces_after) end = std::max(end, taken);
    while (token.takes_spaces_after && space_.matches(after())) end += after().size();
    if (start > taken) parts.push_back({text.substr(taken, start - taken)});
    parts.push_back({{}, token.token});
    taken = end;
  }
  if (taken < text.size()) parts.push_back({text.substr(taken)});
  return parts;
}

}  // namespace wick::tasks
