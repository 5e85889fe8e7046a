// Runs every committed case through the public API, with the optimizer and without it.
#include "test/conformance/cases.h"

#include <gtest/gtest.h>

#include "test/conformance/check_call.h"
#include "wick/module.h"

namespace wick::conformance {
namespace {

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
