// Does with a program all that an app would, whatever its bytes are.
#pragma once

#include <string_view>
#include <vector>

namespace wick::fuzz {

// Ends the process with that message unless the condition holds, which a fuzzer reports as a finding.
void insist(bool condition, const char* broken_promise);

// Loads and calls the methods, reads their outputs, and saves, restores and resets. True if a call succeeded.
bool exercise(std::string_view program, const std::vector<std::string_view>& data_files, bool reference);

}  // namespace wick::fuzz
