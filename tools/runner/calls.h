// The file that --calls names: one call a line, METHOD OUTPUT_BASE INPUT...
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace wick::tools {

struct Call {
  std::string method;
  std::string output_base;  // Empty: write nothing.
  std::vector<std::string> inputs;

  bool operator==(const Call&) const = default;
};

struct Line {
  size_t number;  // From 1.
  std::string_view text;
};

// All lines but blank ones and # comments, whatever system wrote the file.
std::vector<Line> lines_with_calls(std::string_view file);

// Double quotes keep spaces in a word. A backslash is an ordinary character.
Call parse_call(std::string_view line);

}  // namespace wick::tools
