// The regular expressions of a tokenizer.json, on PCRE2, with bounded work.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "tasks/base/json.h"

struct pcre2_real_code_8;

namespace wick::tasks {

// A character of a word, to Rust's regular expressions.
inline constexpr std::string_view kWordCharacter = R"(\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\p{Join_Control})";

class Pattern {
 public:
  static Pattern regex(std::string_view source);
  static Pattern literal(std::string_view text);
  // {"Regex": ...} or {"String": ...}
  static Pattern read(Json spec);

  // Visits the start and the end of each match. Fails if that takes more than linear time.
  void for_each_match(std::string_view text, const std::function<void(size_t, size_t)>& visit) const;
  bool matches(std::string_view text) const;

  // Fails if the result grows past `most_bytes`.
  std::string replace(std::string_view text, std::string_view replacement, size_t most_bytes) const;

 private:
  Pattern(std::string_view source, uint32_t options);

  std::shared_ptr<pcre2_real_code_8> code_;
};

// What stands between a hostile tokenizer and all of memory.
void limit_growth(size_t bytes, size_t most_bytes);

}  // namespace wick::tasks
