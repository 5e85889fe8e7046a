// Small programs, and short ways to load and call them through the public API.
#pragma once

#include <string>
#include <vector>

#include "test/conformance/cases.h"
#include "test/support/program_builder.h"
#include "tools/runner/array.h"
#include "wick/module.h"

namespace wick::test {

// y = -x, for float32[2, 3].
MethodSketch negation();
// total += x, for float32[2]. Returns the total. A second input, int64[1], then picks one of its elements.
MethodSketch running_total();
// Negates its float32[1] input for ever.
MethodSketch endless_loop();

// The bytes must outlive the module.
Source source_of(const std::string& bytes);
const conformance::Case& find_case(const std::string& name);
Module load(const conformance::Case& c, Options options = {.threads = 1});

// Empty if the call is refused.
std::vector<tools::Array> perform(Module& module, const conformance::Case& c, const conformance::Call& call);
// Calls each method in turn on tensors of ones, and gives all outputs. Throws if one is refused.
std::vector<tools::Array> run_all_on_ones(Module& module);

// "STATUS: MESSAGE", with the status by its name in wick.h; or "WICK_OK".
std::string outcome(const Result<>& result);

}  // namespace wick::test
