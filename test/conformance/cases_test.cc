// Runs every committed case through the public API, with the optimizer and without it.
#include "test/conformance/cases.h"

#include <gtest/gtest.h>

#include "tools/runner/errors.h"
#include "tools/runner/npy.h"
#include "wick/module.h"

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

class CaseTest : public testing::Test {
 public:
  CaseTest(const Case& c, bool reference) : case_(c), reference_(reference) {}

  void TestBody() override {
    Options options{.threads = reference_ ? 1 : 2, .reference = reference_};
    for (const std::string& file : case_.data_files) options.data_files.push_back(source(file));
    Module module(source("model.pte"), options);
    ASSERT_TRUE(module.status()) << module.status().error().message;
    for (const Call& call : case_.calls) check_call(module, case_, call);
  }

 private:
  Source source(const std::string& file) const {
    const std::string& bytes = case_.files.at(file);
    return Source::buffer(bytes.data(), bytes.size());
  }

  const Case& case_;
  bool reference_;
};

// The names keep their slashes, for --test_filter='Reference.ops/softmax/*'.
const bool kRegistered = [] {
  for (const bool reference : {false, true}) {
    for (const auto& named : all_cases()) {
      testing::RegisterTest(reference ? "Reference" : "Optimized", named.first.c_str(), nullptr, nullptr, __FILE__,
                            __LINE__, [&named, reference] { return new CaseTest(named.second, reference); });
    }
  }
  return true;
}();

}  // namespace
}  // namespace wick::conformance
