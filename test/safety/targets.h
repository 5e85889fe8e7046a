// Everything that takes untrusted bytes, each as one function. libFuzzer drives them, and so does damage_test.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace wick::fuzz {

struct Target {
  std::string_view name;
  // Whether the input was accepted. Ends the process if Wick breaks a promise that no sanitizer would notice.
  bool (*run)(std::string_view input);
  // Valid inputs, from the conformance cases.
  std::vector<std::string> (*seeds)();
  // The part of an input that is worth changing.
  std::string_view (*focus)(std::string_view input) = [](std::string_view input) { return input; };
};

std::span<const Target> all_targets();

}  // namespace wick::fuzz
