// How many threads a machine can keep busy.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "kernels/function_ref.h"

namespace wick {

// The numbers of the CPUs that this thread may run on. Never empty.
std::vector<int> allowed_cpus();

// How many performance cores this process may run on, within its container's quota. At least 1.
int performance_core_count();

// Gives the text of a file under /proc or /sys, or of one of Apple's sysctls. Empty if there is none.
using ReadSetting = FunctionRef<std::string(const std::string& name)>;

// The same count, for the machine that `read` describes.
int performance_core_count(std::span<const int> cpus, ReadSetting read);

}  // namespace wick
