// Resetting, saving and restoring state.
#include <algorithm>
#include <cmath>
#include <cstring>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "test/api/support.h"
#include "tools/runner/compare.h"
#include "tools/runner/files.h"

namespace wick::test {
namespace {

using testing::HasSubstr;
using State = std::vector<std::byte>;

std::vector<std::string> cases_with_state() {
  std::vector<std::string> names = {"xnnpack/program/state", "older/0.5.0/state", "programs/llm/ring_cache"};
  for (const auto& [name, c] : conformance::all_cases()) {
    if (name.starts_with("programs/state/")) names.push_back(name);
  }
  return names;
}

// Fused kernels round differently, so a word may differ if it is a float that is close. The header's checksum follows.
bool equal_but_for_rounding(const State& a, const State& b) {
  constexpr size_t kChecksumStart = 24;
  constexpr size_t kChecksumEnd = 32;
  if (a.size() != b.size() || !std::equal(a.begin(), a.begin() + kChecksumStart, b.begin())) return false;
  for (size_t at = kChecksumEnd; at < a.size(); at += sizeof(float)) {
    const size_t size = std::min(sizeof(float), a.size() - at);
    float x = 0;
    float y = 0;
    std::memcpy(&x, &a[at], size);
    std::memcpy(&y, &b[at], size);
    const bool close = std::isnormal(x) && std::isnormal(y) && std::abs(x - y) < 1e-6;
    if (!close && std::memcmp(&a[at], &b[at], size) != 0) return false;
  }
  return true;
}

TEST(State, IsTheSameWithAndWithoutTheOptimizer) {
  for (const std::string& name : cases_with_state()) {
    const conformance::Case& c = find_case(name);
    Module optimized = load(c);
    Module reference = load(c, {.reference = true});
    for (const conformance::Call& call : c.calls) {
      ASSERT_FALSE(perform(optimized, c, call).empty()) << name;
      perform(reference, c, call);
      EXPECT_TRUE(equal_but_for_rounding(*optimized.save_state(), *reference.save_state())) << name;
    }
  }
}

TEST(State, ARestoredInstanceGoesOnAsTheFirstDoes) {
  for (const std::string& name : cases_with_state()) {
    const conformance::Case& c = find_case(name);
    Module first = load(c);
    for (const conformance::Call& call : c.calls) {
      const State state = *first.save_state();
      Module second = load(c);
      ASSERT_EQ(outcome(second.restore_state(state.data(), state.size())), "WICK_OK") << name;
      EXPECT_EQ(perform(second, c, call), perform(first, c, call)) << name;
    }
  }
}

TEST(State, ResetGivesWhatLoadingDid) {
  for (const std::string& name : cases_with_state()) {
    const conformance::Case& c = find_case(name);
    Module module = load(c);
    const State fresh = *module.save_state();
    const std::vector<tools::Array> first = perform(module, c, c.calls[0]);
    EXPECT_NE(*module.save_state(), fresh) << name;
    ASSERT_TRUE(module.reset());
    EXPECT_EQ(*module.save_state(), fresh) << name;
    EXPECT_EQ(perform(module, c, c.calls[0]), first) << name;
  }
}

TEST(State, IncludesTheRandomGenerator) {
  MethodSketch method;
  method.outputs = {method.apply("aten::rand.out", {method.integers({4})}, {4})};
  const std::string program = write_program({method});
  Module module(source_of(program));
  const auto first = run_all_on_ones(module);
  const State state = *module.save_state();
  const auto second = run_all_on_ones(module);
  EXPECT_NE(first, second);
  ASSERT_TRUE(module.restore_state(state.data(), state.size()));
  EXPECT_EQ(run_all_on_ones(module), second);
  ASSERT_TRUE(module.reset());
  EXPECT_EQ(run_all_on_ones(module), first);
}

TEST(State, DamageIsRefusedAndChangesNothing) {
  Module module = load(find_case("programs/state/shared"));
  const State fresh = *module.save_state();
  run_all_on_ones(module);
  const State current = *module.save_state();
  for (size_t i = 0; i < fresh.size(); ++i) {
    State changed = fresh;
    changed[i] ^= std::byte{1} << (i % 8);
    EXPECT_FALSE(module.restore_state(changed.data(), changed.size())) << i;
    EXPECT_EQ(module.restore_state(fresh.data(), i).error().status, WICK_INVALID_FILE) << i;
  }
  State newer = fresh;
  newer[4] = std::byte{2};
  EXPECT_THAT(outcome(module.restore_state(newer.data(), newer.size())), HasSubstr("saved in version 2"));
  const State other = *load(find_case("programs/state/shared_stored_start")).save_state();
  EXPECT_THAT(outcome(module.restore_state(other.data(), other.size())), HasSubstr("saved from another program"));
  EXPECT_EQ(*module.save_state(), current);
}

// A file can use a view instruction to point a state tensor at its read-only constants.
TEST(State, IsNeverRestoredIntoAConstant) {
  MethodSketch method;
  const int state = method.tensor({2});
  const int constant = method.add(TensorSketch{.sizes = {2}, .elements = {5, 6}});
  method.outputs = {method.apply("aten::neg.out", {state}, {2})};
  method.call("executorch_prim::et_view.default", {constant, method.integers({2}), state});
  const std::string program = write_program({method});
  Module module(source_of(program), {.reference = true});
  const State zeros = *module.save_state();
  run_all_on_ones(module);
  ASSERT_TRUE(module.restore_state(zeros.data(), zeros.size()));
  EXPECT_EQ(program, write_program({method}));
}

// Users keep such files. Never write these again: add new ones for a new version. Each was saved after two rounds of
// run_all_on_ones().
TEST(State, Version1StillRestores) {
  for (const std::string name : {"test/api/testdata/private", "test/api/testdata/shared"}) {
    for (const bool reference : {false, true}) {
      Module live(name + ".pte", {.reference = reference});
      run_all_on_ones(live);
      run_all_on_ones(live);
      Module restored(name + ".pte", {.reference = reference});
      const std::string state = tools::read_file(name + ".v1.state");
      ASSERT_EQ(outcome(restored.restore_state(state.data(), state.size())), "WICK_OK");
      const std::vector<tools::Array> expected = run_all_on_ones(live);
      const std::vector<tools::Array> got = run_all_on_ones(restored);
      for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(tools::compare(got[i], expected[i], {1e-6}).matches);
    }
  }
}

}  // namespace
}  // namespace wick::test
