// How a text is split into the words that the model sees one at a time.
#include <algorithm>

#include "tasks/tokenizer/byte_level.h"
#include "tasks/tokenizer/character_classes.h"
#include "tasks/tokenizer/pattern.h"
#include "tasks/tokenizer/steps.h"

namespace wick::tasks {
namespace {

using Steps = std::vector<PreTokenizer>;
using Words = std::vector<std::string>;

// What becomes of a match.
enum Behavior { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

Behavior behavior_of(std::string_view name) {
  constexpr std::string_view kNames[] = {"Removed", "Isolated", "MergedWithPrevious", "MergedWithNext", "Contiguous"};
  const auto* const found = std::find(std::begin(kNames), std::end(kNames), name);
  if (found == std::end(kNames)) refuse("behavior", name);
  return static_cast<Behavior>(found - kNames);
}

struct Split {
  void operator()(std::string_view text, bool, Words& words) const {
    size_t word_start = 0, at = 0;
    bool has_previous = false, previous_matched = false;
    const auto end_word = [&] {
      if (at > word_start) words.emplace_back(text.substr(word_start, at - word_start));
      word_start = at;
    };
    const auto take = [&](size_t end, bool matched) {
      matched = matched != inverted;
      if (!has_previous || !joins(previous_matched, matched)) end_word();
      at = end;
      if (matched && behavior == kRemoved) word_start = end;
      has_previous = true;
      previous_matched = matched;
    };
    pattern.for_each_match(text, [&](size_t start, size_t end) {
      if (start > at) take(start, false);
      take(end, true);
    });
    if (at < text.size()) take(text.size(), false);
    end_word();
  }

  bool joins(bool first_matched, bool second_matched) const {
    if (first_matched == second_matched) return behavior == kContiguous;
    return behavior == (first_matched ? kMergedWithNext : kMergedWithPrevious);
  }

  Pattern pattern;
  Behavior behavior;
  bool inverted = false;
};

Split on_spaces() { return {Pattern::regex(R"(\s+)"), kRemoved}; }
Split on_punctuation(Behavior behavior) { return {Pattern::regex(kPunctuation), behavior}; }

void add_byte_level(Json step, Steps& steps) {
  if (step["add_prefix_space"].flag_or(true)) {
    steps.emplace_back([](std::string_view text, bool, Words& words) {
      words.push_back((text.starts_with(' ') ? "" : " ") + std::string(text));
    });
  }
  if (step["use_regex"].flag_or(true)) {
    const char* const gpt2 = R"('(?:[stmd]|re|ve|ll)| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
    steps.emplace_back(Split{Pattern::regex(gpt2), kIsolated});
  }
  steps.emplace_back([](std::string_view text, bool, Words& words) { words.push_back(to_byte_alphabet(text)); });
}

void add_metaspace(Json step, Steps& steps) {
  const Metaspace space(step);
  steps.emplace_back([space](std::string_view text, bool is_first, Words& words) {
    std::string& word = words.emplace_back();
    for (const char& byte : text) word += byte == ' ' ? space.mark : std::string_view(&byte, 1);
    const bool prepends = space.scheme == "always" || (space.scheme == "first" && is_first);
    if (prepends && !word.starts_with(space.mark)) word.insert(0, space.mark);
  });
  if (step["split"].flag_or(true)) steps.emplace_back(Split{Pattern::literal(space.mark), kMergedWithNext});
}

void add(Json step, std::string_view type, Steps& steps) {
  if (type == "ByteLevel") {
    add_byte_level(step, steps);
  } else if (type == "Metaspace") {
    add_metaspace(step, steps);
  } else if (type == "Split") {
    const Behavior behavior = behavior_of(step["behavior"].text());
    steps.emplace_back(Split{Pattern::read(step["pattern"]), behavior, step["invert"].flag_or(false)});
  } else if (type == "BertPreTokenizer") {
    steps.insert(steps.end(), {on_spaces(), on_punctuation(kIsolated)});
  } else if (type == "WhitespaceSplit") {
    steps.emplace_back(on_spaces());
  } else if (type == "Whitespace") {
    const std::string word(kWordCharacter);
    steps.emplace_back(Split{Pattern::regex("[" + word + "]+|[^\\s" + word + "]+"), kRemoved, true});
  } else if (type == "Punctuation") {
    steps.emplace_back(on_punctuation(behavior_of(step["behavior"].text_or("Isolated"))));
  } else if (type == "Digits") {
    const bool one_by_one = step["individual_digits"].flag_or(false);
    steps.emplace_back(Split{Pattern::regex(R"(\p{N})"), one_by_one ? kIsolated : kContiguous});
  } else if (type == "CharDelimiterSplit") {
    steps.emplace_back(Split{Pattern::literal(step["delimiter"].text()), kRemoved});
  } else if (type == "FixedLength") {
    const int length = step["length"].integer(UINT16_MAX);
    steps.emplace_back(Split{Pattern::regex("(?s).{1," + std::to_string(length) + "}"), kIsolated});
  } else {
    refuse("pre-tokenizer", type);
  }
}

}  // namespace

std::vector<PreTokenizer> read_pre_tokenizers(Json spec) {
  Steps steps;
  for_each_step(spec, "pretokenizers", [&](Json step, std::string_view type) { add(step, type, steps); });
  return steps;
}

}  // namespace wick::tasks
