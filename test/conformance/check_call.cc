#include "test/conformance/check_call.h"

#include <gtest/gtest.h>

#include "tools/runner/npy.h"

namespace wick::conformance {
namespace {

using tools::Array;

Result<std::vector<Output>> run(Module& module, const Case& c, const Call& call) {
  Result<std::vector<Output>> parameters = module.describe_inputs(call.method);
  if (!parameters) return parameters;
  std::vector<Array> arrays;
  std::vector<Input> inputs;
  arrays.reserve(call.inputs.size());
  for (const std::string& file : call.inputs) {
    Array& array = arrays.emplace_back(tools::parse_npy(c.files.at(file)));
    if (inputs.size() < parameters->size()) tools::resolve_npy_dtype(array, (*parameters)[inputs.size()].dtype());
    inputs.emplace_back(array.dtype, array.bytes.data(), array.sizes);
  }
  return module.run(call.method, inputs);
}

}  // namespace

void check_call(Module& module, const Case& c, const Call& call) {
  const Result<std::vector<Output>> outputs = run(module, c, call);
  if (call.refused) {
    EXPECT_NE(outputs.error().message, "") << "the call must be refused";
    return;
  }
  ASSERT_TRUE(outputs) << outputs.error().message;
  ASSERT_EQ(outputs->size(), call.outputs.size());
  for (size_t i = 0; i < call.outputs.size(); ++i) {
    const std::optional<Expected>& expected = call.outputs[i];
    ASSERT_EQ((*outputs)[i].kind() != WICK_NONE, expected.has_value()) << "output " << i;
    if (!expected) continue;
    const tools::Comparison comparison = tools::compare(
        Array::copy_of((*outputs)[i].raw()), tools::parse_npy(c.files.at(expected->file)), expected->tolerance);
    EXPECT_TRUE(comparison.matches) << expected->file << ": the output " << comparison.report;
  }
}

}  // namespace wick::conformance
