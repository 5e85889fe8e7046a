// A command-line parser whose table of flags also writes the help.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace wick::tools {

// Stores a flag's value, or throws a UsageError that says what it takes.
using Setter = std::function<void(std::string_view value)>;

struct Flag {
  std::string_view name;
  std::string_view value_name;  // Empty for a switch, which needs no value.
  std::string_view help;        // May hold line breaks.
  Setter set;                   // Null for a flag that only ExecuTorch has. `help` then says what to do.
};

Setter store(bool& target);
Setter store(std::string& target);
Setter store(std::vector<std::string>& comma_separated);
Setter store(double& not_negative);
Setter store(int64_t& target, int64_t least, int64_t most);

// The position of `value` among `choices`.
size_t choose(std::string_view value, const std::vector<std::string_view>& choices);

// `choices` name the enumerators in order.
template <class Enum>
Setter store(Enum& target, const std::vector<std::string_view>& choices) {
  return [&target, choices](std::string_view value) { target = static_cast<Enum>(choose(value, choices)); };
}

// Takes --flag=value and --flag value, with one dash or two. Returns the names of the flags that were given.
// Words that are no flags go to `words`, or without it are an error.
std::set<std::string_view> parse_flags(const std::vector<Flag>& flags, const std::vector<std::string_view>& arguments,
                                       std::vector<std::string_view>* words = nullptr);

std::string describe_flags(const std::vector<Flag>& flags);

}  // namespace wick::tools
