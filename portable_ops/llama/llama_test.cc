#include <cmath>
#include <numeric>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::ElementsAre;
using ::testing::FloatNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Floats = std::vector<float>;

constexpr Index kBatch = 2;
constexpr Index kQueries = 19;
constexpr Index kKeys = 41;
constexpr Index kSize = 9;
const Sizes kQueryShape = {kBatch, kQueries, 4, kSize};
const Sizes kKeyShape = {kBatch, kKeys, 2, kSize};

// Softmax attention as it is defined, with `mask` added to the scores.
Floats attention(const Floats& q, const Floats& k, const Floats& v, const Floats& mask, double scale) {
  Floats out(q.size());
  for (Index row = 0; row < std::ssize(q) / kSize; ++row) {
    double total = 0;
    double sums[kSize] = {};
    for (Index key = 0; key < kKeys; ++key) {
      const Index at = ((row / 4 / kQueries * kKeys + key) * 2 + row % 4 / 2) * kSize;
      const double product = std::inner_product(&k[at], &k[at] + kSize, &q[row * kSize], 0.0);
      const double weight = std::exp(product * scale + mask[row / 4 % kQueries * kKeys + key]);
      total += weight;
      for (Index d = 0; d < kSize; ++d) sums[d] += weight * v[at + d];
    }
    for (Index d = 0; d < kSize; ++d) out[row * kSize + d] = total == 0 ? 0 : static_cast<float>(sums[d] / total);
  }
  return out;
}

Floats causal_mask(Index start) {
  Floats mask(kQueries * kKeys);
  for (Index i = 0; i < std::ssize(mask); ++i) mask[i] = i % kKeys <= start + i / kKeys ? 0 : -INFINITY;
  return mask;
}

class AttentionTest : public ::testing::Test {
 protected:
  void expect_attention(const Floats& mask, double scale) const {
    EXPECT_THAT(out.values<float>(), Pointwise(FloatNear(1e-5), attention(q.values<float>(), k.values<float>(),
                                                                          v.values<float>(), mask, scale)));
  }

  Array q = Array::random(kFloat32, kQueryShape, 1);
  Array k = Array::random(kFloat32, kKeyShape, 2).as(kFloat32, {0, 2, 3, 1});
  Array v = Array::random(kFloat32, kKeyShape, 3);
  Array out{kFloat32, kQueryShape, {0, 2, 1, 3}};
};

TEST_F(AttentionTest, IsCausalFromTheStartPosition) {
  for (const Index start : {0, 7, 22}) {
    ASSERT_TRUE(call("llama::custom_sdpa.out", {q, k, v, start, kNone, 0.0, true, kNone, out}));
    expect_attention(causal_mask(start), 1.0 / 3);
  }
  EXPECT_THAT(refusal("llama::custom_sdpa.out", {q, k, v, 23, kNone, 0.0, true, kNone, out}),
              HasSubstr("past the 41 keys"));
}

TEST_F(AttentionTest, AddsAMaskThatMayHideWholeBlocksAndRows) {
  Floats mask = Array::random(kFloat32, {kQueries, kKeys}, 4).values<float>();
  std::fill_n(mask.begin(), kKeys + 35, -INFINITY);
  ASSERT_TRUE(
      call("llama::custom_sdpa.out", {q, k, v, 0, Array::of<float>({kQueries, kKeys}, mask), 0.0, false, 2.0, out}));
  expect_attention(mask, 2);
}

TEST_F(AttentionTest, WritesTheCachesFirstUnlessItRefuses) {
  const Array tokens = Array::random(kFloat32, {kBatch, kQueries, 2, kSize}, 5);
  const Floats before = v.values<float>();
  EXPECT_FALSE(call("llama::sdpa_with_kv_cache.out",
                    {q.as(kFloat16), tokens, tokens, k, v, 3, kQueries, kNone, 0.0, true, kNone, out}));
  EXPECT_EQ(v.values<float>(), before);
  ASSERT_TRUE(
      call("llama::sdpa_with_kv_cache.out", {q, tokens, tokens, k, v, 3, kQueries, kNone, 0.0, true, kNone, out}));
  EXPECT_EQ(k.values<float>()[3 * 2 * kSize], tokens.values<float>()[0]);
  EXPECT_EQ(v.values<float>()[3 * 2 * kSize], tokens.values<float>()[0]);
  expect_attention(causal_mask(3), 1.0 / 3);
}

TEST_F(AttentionTest, DecodesEachQuantizedToken) {
  std::vector<Argument> arguments = {kNone, kNone, kNone, 5, kNone, 0.0, true, 0.01};
  uint32_t role = 0;
  for (Array* operand : {&q, &k, &v}) {
    Sizes sizes = operand->sizes();
    const Array codes = Array::random(kInt8, sizes, role);
    sizes.back() = 1;
    const Array zero_points = Array::random(kInt8, sizes, role + 10);
    const Array scales = Array::random(kFloat32, sizes, role + 20);
    const Floats offsets = zero_points.values<float>();
    const Floats factors = scales.values<float>();
    Floats decoded = codes.values<float>();
    for (size_t i = 0; i < decoded.size(); ++i) decoded[i] = (decoded[i] - offsets[i / kSize]) * factors[i / kSize];
    *operand = Array::of<float>(codes.sizes(), decoded);
    arguments[role++] = codes;
    arguments.insert(arguments.end(), {zero_points, scales});
  }
  arguments.insert(arguments.end(), {false, out});
  ASSERT_TRUE(call("llama::custom_quantized_sdpa.out", arguments));
  expect_attention(causal_mask(5), 0.01);
}

TEST(Cache, ChangesOnlyTheGivenPositions) {
  const Array cache = Array::of<int8_t>({2, 3, 1, 1}, {0, 0, 0, 0, 0, 0});
  const Array tokens = Array::of<int8_t>({2, 1, 1, 1}, {1, 2});
  const Array unused(kInt8, {1});
  ASSERT_TRUE(call("llama::update_cache.out", {tokens, cache, 1, unused}));
  ASSERT_TRUE(
      call("llama::update_cache_with_indices.out", {tokens, cache, 0, Array::of<int64_t>({2, 1}, {2, 0}), unused}));
  EXPECT_THAT(refusal("llama::update_cache.out", {tokens, cache, 3, unused}), HasSubstr("position 3"));
  EXPECT_THAT(
      refusal("llama::update_cache_with_indices.out", {tokens, cache, 0, Array::of<int32_t>({2, 1}, {0, -1}), unused}),
      HasSubstr("position -1"));
  EXPECT_THAT(cache.values<int8_t>(), ElementsAre(0, 1, 1, 2, 2, 0));
}

TEST(Hadamard, IsOrthogonal) {
  const Array four(kFloat32, {4});
  ASSERT_TRUE(call("llama::fast_hadamard_transform.out", {Array::of<float>({4}, {1, 2, 3, 4}), four}));
  EXPECT_THAT(four.values<float>(), ElementsAre(5, -1, -2, 0));

  constexpr Index kOrder = 56;
  Floats identity(kOrder * kOrder);
  for (Index i = 0; i < kOrder; ++i) identity[i * kOrder + i] = 1;
  const Array out(kFloat32, {kOrder, kOrder});
  ASSERT_TRUE(call("llama::fast_hadamard_transform.out", {Array::of<float>({kOrder, kOrder}, identity), out}));
  const Floats h = out.values<float>();
  for (Index i = 0; i < kOrder * kOrder; ++i) {
    const float* row = &h[i / kOrder * kOrder];
    ASSERT_NEAR(std::inner_product(row, row + kOrder, &h[i % kOrder * kOrder], 0.0), 28 * identity[i], 1e-4);
  }
  EXPECT_THAT(refusal("llama::fast_hadamard_transform.out", {Array(kFloat32, {6}), Array(kFloat32, {6})}),
              HasSubstr("power of two"));
}

struct DeltaRule {
  static constexpr Index kStates = 4;  // Two heads in each of two sequences.

  DeltaRule(Index group, Index tokens, Index keys, Index values, bool by_row)
      : query(Array::random(kFloat32, {2, 2 * group, tokens, keys}, 1)),
        key(Array::random(kFloat32, {2, 2, tokens, keys}, 2)),
        value(Array::random(kFloat32, {2, 2, tokens, values}, 3)),
        decay(Array::random(kFloat32, by_row ? key.sizes() : Sizes{2, 2, tokens}, 4)),
        beta(Array::random(kFloat32, {2, 2, tokens}, 5)),
        first(Array::random(kFloat32, {2, 2, keys, values}, 6)),
        out(Array::dynamic(kFloat32, {2, 2 * group, tokens + 1, values})),
        last(kFloat32, first.sizes()) {}

  std::vector<Argument> arguments() const { return {query, key, value, decay, beta, first, out, last}; }

  // The outputs and the last state as they are defined, one column of the state at a time.
  std::pair<Floats, Floats> expected() const {
    const Index group = query.sizes()[1] / 2;
    const Index tokens = key.sizes()[2];
    const Index keys = key.sizes()[3];
    const Index values = value.sizes()[3];
    const Floats q = query.values<float>(), k = key.values<float>(), v = value.values<float>();
    const Floats decays = decay.values<float>(), betas = beta.values<float>();
    Floats state = first.values<float>();
    Floats outputs(kStates * group * tokens * values);
    for (Index step = 0; step < kStates * tokens; ++step) {
      const Index head = step / tokens;
      for (Index j = 0; j < values; ++j) {
        const auto cell = [&](Index i) -> float& { return state[(head * keys + i) * values + j]; };
        double error = v[step * values + j];
        for (Index i = 0; i < keys; ++i) {
          cell(i) *= decays[decay.sizes().size() == 4 ? step * keys + i : step];
          error -= cell(i) * k[step * keys + i];
        }
        for (Index i = 0; i < keys; ++i) cell(i) += static_cast<float>(k[step * keys + i] * error * betas[step]);
        for (Index g = 0; g < group; ++g) {
          const Index row = (head * group + g) * tokens + step % tokens;
          for (Index i = 0; i < keys; ++i) outputs[row * values + j] += q[row * keys + i] * cell(i);
        }
      }
    }
    return {outputs, state};
  }

  Array query, key, value, decay, beta, first, out, last;
};

TEST(GatedDeltaRule, FollowsItsDefinition) {
  for (const char* name : {"llama::gated_delta_rule.out", "llama::channelwise_gated_delta_rule.out"}) {
    for (const DeltaRule& rule :
         {DeltaRule(1, 1, 3, 16, false), DeltaRule(3, 5, 4, 7, true), DeltaRule(2, 0, 2, 3, true),
          DeltaRule(1, 2, 0, 3, false), DeltaRule(2, 200, 3, 37, false)}) {
      ASSERT_TRUE(call(name, rule.arguments()));
      const auto [outputs, state] = rule.expected();
      EXPECT_THAT(rule.out.values<float>(), Pointwise(FloatNear(1e-4), outputs));
      EXPECT_THAT(rule.last.values<float>(), Pointwise(FloatNear(1e-4), state));
    }
  }
}

TEST(GatedDeltaRule, TakesAnyDimOrderAndAStateInPlace) {
  DeltaRule rule(2, 3, 4, 19, true);
  const auto [outputs, state] = rule.expected();
  rule.key = rule.key.as(kFloat32, {0, 2, 1, 3});
  rule.last = rule.first;
  ASSERT_TRUE(call("llama::gated_delta_rule.out", rule.arguments()));
  EXPECT_THAT(rule.out.values<float>(), Pointwise(FloatNear(1e-5), outputs));
  EXPECT_THAT(rule.first.values<float>(), Pointwise(FloatNear(1e-5), state));
}

TEST(GatedDeltaRule, NamesTheOperandThatDoesNotFit) {
  const auto with = [](size_t position, const Array& operand) {
    std::vector<Argument> arguments = DeltaRule(1, 3, 4, 5, false).arguments();
    arguments[position] = operand;
    return refusal("llama::gated_delta_rule.out", arguments);
  };
  EXPECT_THAT(with(0, Array(kFloat32, {2, 3, 3, 4})), HasSubstr("3 heads of queries cannot share 2"));
  EXPECT_THAT(with(0, Array(kFloat32, {2, 2, 3, 5})), HasSubstr("the query must have the shape [2, 2, 3, 4]"));
  EXPECT_THAT(with(1, Array(kFloat32, {2, 3, 4})), HasSubstr("[batch, heads, tokens, size]"));
  EXPECT_THAT(with(2, Array(kFloat16, {2, 2, 3, 5})), HasSubstr("must be float32, but is float16"));
  EXPECT_THAT(with(3, Array(kFloat32, {2, 2, 2})), HasSubstr("the decay must have the shape [2, 2, 3]"));
  EXPECT_THAT(with(4, Array(kFloat32, {2, 2})), HasSubstr("beta must"));
  EXPECT_THAT(with(5, Array(kFloat32, {2, 2, 5, 4})), HasSubstr("the first state must"));
}

}  // namespace
}  // namespace wick::test
