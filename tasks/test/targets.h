// Each kind of untrusted file that the tasks library reads, as one function. libFuzzer drives them, and damage_test.
#pragma once

#include <string_view>

namespace wick::tasks {

// `target` is "tokenizer", "template" or "audio". Gives whether the input was accepted, and ends the process if the
// library breaks a promise that no sanitizer would notice.
bool try_input(std::string_view target, std::string_view input);

}  // namespace wick::tasks
