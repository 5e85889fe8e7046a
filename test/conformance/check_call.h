// Runs one call of a case through the public API, and fails the current test unless it gives PyTorch's results.
#pragma once

#include "test/conformance/cases.h"
#include "wick/module.h"

namespace wick::conformance {

void check_call(Module& module, const Case& c, const Call& call);

}  // namespace wick::conformance
