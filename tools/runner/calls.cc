#include "tools/runner/calls.h"

#include <algorithm>

#include "tools/runner/errors.h"

namespace wick::tools {
namespace {

constexpr std::string_view kBlanks = " \t";
constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";

std::vector<std::string> split_words(std::string_view line) {
  std::vector<std::string> words;
  bool quoted = false;
  bool in_word = false;
  for (const char letter : line) {
    if (!quoted && kBlanks.find(letter) != std::string_view::npos) {
      in_word = false;
      continue;
    }
    if (!in_word) words.emplace_back();
    in_word = true;
    if (letter == '"') {
      quoted = !quoted;
    } else {
      words.back().push_back(letter);
    }
  }
  if (quoted) throw Refusal("a double quote is not closed");
  return words;
}

}  // namespace

std::vector<Line> lines_with_calls(std::string_view file) {
  if (file.find('\0') != std::string_view::npos) throw Refusal("this is binary or UTF-16; save the calls as UTF-8");
  if (file.starts_with(kByteOrderMark)) file.remove_prefix(kByteOrderMark.size());
  std::vector<Line> lines;
  for (size_t number = 1; !file.empty(); ++number) {
    const std::string_view text = file.substr(0, file.find_first_of("\r\n"));
    file.remove_prefix(text.size());
    file.remove_prefix(file.starts_with("\r\n") ? 2 : std::min<size_t>(1, file.size()));
    const size_t first = text.find_first_not_of(kBlanks);
    if (first != std::string_view::npos && text[first] != '#') lines.push_back({number, text});
  }
  return lines;
}

Call parse_call(std::string_view line) {
  const std::vector<std::string> words = split_words(line);
  if (words.size() < 2) throw Refusal("expected METHOD OUTPUT_BASE INPUT..., but found '" + std::string(line) + "'");
  return {words[0], words[1], {words.begin() + 2, words.end()}};
}

}  // namespace wick::tools
