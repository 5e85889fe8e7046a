// wick_inspect's command line.
#pragma once

#include <string_view>
#include <vector>

namespace wick::inspect {

// Returns the exit status. `arguments` do not include the program's name.
int run_command(const std::vector<std::string_view>& arguments);

}  // namespace wick::inspect
