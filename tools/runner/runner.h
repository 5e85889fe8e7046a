// executor_runner itself: loads a program and makes the calls that the command line asks for.
#pragma once

#include <string_view>
#include <vector>

namespace wick::tools {

// Returns the exit status. `arguments` do not include the program's name.
int run_command(const std::vector<std::string_view>& arguments);

}  // namespace wick::tools
