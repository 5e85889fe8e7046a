// Makes a crash or a hang into a verdict.
#pragma once

#include <functional>
#include <vector>

#include "test/differential/check.h"

namespace wick::differential {

// The verdicts of `job` for 0 to count - 1. They are reached in a child process, and in a new one after a crash.
std::vector<Verdict> isolated(int count, const std::function<Verdict(int)>& job);

}  // namespace wick::differential
