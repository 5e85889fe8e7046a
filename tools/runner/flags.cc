#include "tools/runner/flags.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "tools/runner/errors.h"

namespace wick::tools {
namespace {

const Flag& find_flag(const std::vector<Flag>& flags, std::string_view word) {
  if (!word.starts_with('-')) throw UsageError("expected a flag, but found '" + std::string(word) + "'");
  const std::string_view name = word.substr(word.starts_with("--") ? 2 : 1);
  constexpr size_t kTellingPrefix = 4;
  std::string similar;
  for (const Flag& flag : flags) {
    if (flag.name == name) return flag;
    if (flag.set && flag.name.substr(0, kTellingPrefix) == name.substr(0, kTellingPrefix)) {
      similar.append(similar.empty() ? "; did you mean --" : " or --").append(flag.name);
    }
  }
  throw UsageError("unknown flag " + std::string(word) + similar + (similar.empty() ? "" : "?"));
}

}  // namespace

Setter store(bool& target) {
  return [&target](std::string_view value) { target = choose(value, {"false", "true", "0", "1"}) % 2 == 1; };
}

Setter store(std::string& target) {
  return [&target](std::string_view value) { target = value; };
}

Setter store(std::vector<std::string>& comma_separated) {
  return [&comma_separated](std::string_view value) {
    comma_separated.clear();
    while (!value.empty()) {
      const size_t length = comma_separated.emplace_back(value.substr(0, value.find(','))).size();
      value.remove_prefix(std::min(length + 1, value.size()));
    }
  };
}

Setter store(double& not_negative) {
  return [&not_negative](std::string_view value) {
    const std::string text(value);
    char* end = nullptr;
    not_negative = std::strtod(text.c_str(), &end);
    if (text.empty() || *end != '\0' || !std::isfinite(not_negative) || not_negative < 0) {
      throw UsageError("a number that is not negative");
    }
  };
}

Setter store(int64_t& target, int64_t least, int64_t most) {
  return [&target, least, most](std::string_view value) {
    const char* end = value.data() + value.size();
    const std::from_chars_result read = std::from_chars(value.data(), end, target);
    if (read.ec != std::errc() || read.ptr != end || target < least || target > most) {
      throw UsageError("a whole number from " + std::to_string(least) + " to " + std::to_string(most));
    }
  };
}

size_t choose(std::string_view value, const std::vector<std::string_view>& choices) {
  std::string list;
  for (size_t i = 0; i < choices.size(); ++i) {
    if (choices[i] == value) return i;
    list.append(i == 0 ? "" : i + 1 == choices.size() ? " or " : ", ").append(choices[i]);
  }
  throw UsageError(list);
}

std::set<std::string_view> parse_flags(const std::vector<Flag>& flags, const std::vector<std::string_view>& arguments,
                                       std::vector<std::string_view>* words) {
  std::set<std::string_view> given;
  for (auto next = arguments.begin(); next != arguments.end();) {
    const std::string_view argument = *next++;
    if (words != nullptr && !argument.starts_with('-')) {
      words->push_back(argument);
      continue;
    }
    const size_t equals = argument.find('=');
    const Flag& flag = find_flag(flags, argument.substr(0, equals));
    const std::string name = "--" + std::string(flag.name);
    if (!flag.set) throw UsageError(name + " is a flag of ExecuTorch that Wick lacks; " + std::string(flag.help));
    std::string_view value = "true";
    if (equals != std::string_view::npos) {
      value = argument.substr(equals + 1);
    } else if (!flag.value_name.empty()) {
      if (next == arguments.end() || next->starts_with("--")) throw UsageError(name + " needs a value");
      value = *next++;
    }
    try {
      flag.set(value);
    } catch (const UsageError& takes) {
      throw UsageError(name + " takes " + takes.what() + ", not '" + std::string(value) + "'");
    }
    given.insert(flag.name);
  }
  return given;
}

std::string describe_flags(const std::vector<Flag>& flags) {
  constexpr size_t kHelpColumn = 28;
  std::string text;
  for (const Flag& flag : flags) {
    std::string usage = "  --";
    usage.append(flag.name).append(" ").append(flag.value_name);
    usage.resize(std::max(kHelpColumn, usage.size() + 1), ' ');
    text += usage;
    for (const char letter : flag.help) {
      text.push_back(letter);
      if (letter == '\n') text.append(kHelpColumn, ' ');
    }
    text.push_back('\n');
  }
  return text;
}

}  // namespace wick::tools
