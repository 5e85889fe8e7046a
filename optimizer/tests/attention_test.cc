// Attention in the ways that models spell it, against the graphs as written.
#include <limits>

#include "optimizer/tests/test_builder.h"

namespace wick::optimizer {
namespace {

using enum ScalarType;
using test::Array;
using ::testing::AnyOf;
using ::testing::Contains;
using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::Not;
using Step = std::function<Operand*(Builder&, Operand*)>;

constexpr float kHidden = -std::numeric_limits<float>::infinity();

Operand* softmax(Builder& b, Operand* x, int64_t dim = -1) {
  return b.op("aten::_softmax.out", {x, dim, false}, x->bounds());
}

Operand* where(Builder& b, Operand* condition, Operand* yes, Operand* no, const Sizes& sizes) {
  return b.op("aten::where.self_out", {condition, yes, no}, sizes);
}

// What scaled_dot_product_attention decomposes to: a query that sees no key gets zeros.
Operand* safe_softmax(Builder& b, Operand* x) {
  Operand* weights = softmax(b, x);
  Operand* seen =
      b.unary("aten::logical_not.out", b.op("aten::eq.Scalar_out", {x, double{kHidden}}, x->bounds(), kBool));
  Operand* any = b.op("aten::any.out", {seen, int64_t{-1}, true}, {x->bound(0), x->bound(1), x->bound(2), 1}, kBool);
  Operand* zeros = b.op("aten::full_like.out", {weights, int64_t{0}, std::nullopt}, x->bounds());
  return where(b, b.unary("aten::logical_not.out", any), zeros, weights, x->bounds());
}

// No two sizes are the same, so that a mix-up of axes shows.
struct Attention {
  Index batches = 2, heads = 6, key_heads = 6, queries = 11, keys = 13, depth = 8;
  bool dynamic = false;  // The queries and the keys then have one length.
  bool interleaves_groups = false;
  Step weigh = safe_softmax;
};

Operand* split_heads(Builder& b, Operand* x, Index heads) {
  return b.permute(b.view(x, {x->bound(0), x->bound(1), heads, x->bound(2) / heads}), {0, 2, 1, 3});
}

Operand* repeat_heads(Builder& b, Operand* x, const Attention& a) {
  if (a.key_heads == a.heads) return x;
  Sizes sizes = x->bounds();
  const auto group = sizes.insert(sizes.begin() + (a.interleaves_groups ? 1 : 2), 1);
  x = b.op("aten::unsqueeze_copy.out", {x, int64_t{group - sizes.begin()}}, sizes);
  *group = a.heads / a.key_heads;
  return b.view(b.expand(x, sizes), {a.batches, a.heads, a.keys, a.depth});
}

Operand* matmul(Builder& b, Operand* x, Operand* y) {
  const auto flat = [&](Operand* t) {
    return b.view(b.expand(t, t->bounds()), {t->bound(0) * t->bound(1), t->bound(2), t->bound(3)});
  };
  Operand* left = flat(x);
  return b.view(b.bmm(left, flat(y)), {x->bound(0), x->bound(1), x->bound(2), y->bound(3)});
}

// The operands and the result are [batch, sequence, heads * depth].
Operand* attend(Builder& b, const Attention& a, Operand* q, Operand* k, Operand* v) {
  const auto scaled = [&](Operand* x) { return b.op("aten::mul.Scalar_out", {x, 0.6}, x->bounds()); };
  q = scaled(split_heads(b, q, a.heads));
  k = scaled(b.permute(repeat_heads(b, split_heads(b, k, a.key_heads), a), {0, 1, 3, 2}));
  v = repeat_heads(b, split_heads(b, v, a.key_heads), a);
  Operand* mixed = matmul(b, a.weigh(b, matmul(b, q, k)), v);
  return b.view(b.permute(mixed, {0, 2, 1, 3}), {a.batches, a.queries, a.heads * a.depth});
}

Built built(const Attention& a) {
  return Built([&](Builder& b) {
    Operand* q = b.given({a.batches, a.queries, a.heads * a.depth}, a.dynamic);
    Operand* k = b.given({a.batches, a.keys, a.key_heads * a.depth}, a.dynamic);
    Operand* v = b.given(k->bounds(), a.dynamic);
    if (a.dynamic) b.vary(q, 1);
    return attend(b, a, q, k, v);
  });
}

void expect_only_attention(const Attention& a) {
  Built test = built(a);
  EXPECT_THAT(test.operators(), ElementsAre("wick::attention"));
  EXPECT_TRUE(test.agrees());
}

void expect_left_alone(std::string_view reason, const Step& weigh) {
  Built test = built({.weigh = weigh});
  EXPECT_THAT(test.operators(), Not(Contains("wick::attention")));
  EXPECT_THAT(test.misses(), ElementsAre(reason));
  EXPECT_TRUE(test.agrees());
}

Step adding(const std::function<Operand*(Builder&)>& mask) {
  return [mask](Builder& b, Operand* x) { return safe_softmax(b, b.sum(x, mask(b))); };
}

TEST(Attention, TakesOverPermutationsAndGroupsAtAnySize) {
  for (const Index batches : {1, 2}) {
    for (const Index queries : {1, 11}) {
      for (const Index key_heads : {1, 2, 6}) {
        SCOPED_TRACE(testing::Message() << batches << " " << queries << " " << key_heads);
        expect_only_attention({.batches = batches, .key_heads = key_heads, .queries = queries});
      }
    }
  }
  expect_only_attention({.heads = 1, .key_heads = 1});
}

TEST(Attention, ReadsHeadsThatRepeatInAnotherOrder) {
  expect_only_attention({.key_heads = 2, .interleaves_groups = true});
}

TEST(Attention, AddsAMaskOfAnyShapeThatBroadcasts) {
  for (const Sizes& sizes : {Sizes{13}, {11, 13}, {11, 1}, {6, 11, 13}, {2, 1, 1, 13}, {2, 6, 11, 13}}) {
    expect_only_attention({.weigh = adding([&](Builder& b) { return b.given(sizes); })});
  }
}

TEST(Attention, ReadsABooleanMaskAsItIs) {
  // With a single column, about half of the queries see no key.
  for (const Sizes& sizes : {Sizes{2, 1, 11, 13}, {11, 1}}) {
    expect_only_attention({.weigh = adding([&](Builder& b) {
                             return where(b, input(b.graph, kBool, sizes), b.scalar(0), b.scalar(kHidden), sizes);
                           })});
  }
}

TEST(Attention, TakesAScaledAndFilledSoftmax) {
  for (const float fill : {kHidden, -1e9F}) {
    for (const Sizes& sizes : {Sizes{11, 13}, {11, 1}}) {
      Built test = built({.weigh = [&](Builder& b, Operand* x) {
        x = b.op("aten::div.out", {x, b.scalar(3)}, x->bounds());
        return softmax(b, where(b, input(b.graph, kBool, sizes), b.scalar(fill), x, x->bounds()));
      }});
      EXPECT_THAT(test.operators(), Contains("wick::attention"));
      EXPECT_TRUE(test.agrees());
    }
  }
}

TEST(Attention, TellsACausalMaskFromOneThatAlmostIs) {
  for (const bool has_hole : {false, true}) {
    std::vector<float> mask(11 * 13);
    for (int i = 0; i < 11 * 13; ++i) mask[i] = i % 13 <= i / 13 + 2 ? 0 : kHidden;
    if (has_hole) mask[9 * 13 + 4] = kHidden;
    expect_only_attention({.weigh = adding([&](Builder& b) {
                             return constant(b.graph, Array::of<float>({11, 13}, mask));
                           })});
  }
}

TEST(Attention, FollowsADynamicLength) {
  Built test = built({.key_heads = 2, .queries = 40, .keys = 40, .dynamic = true, .weigh = adding([](Builder& b) {
                                                                                    return b.given({2, 1, 1, 40}, true);
                                                                                  })});
  EXPECT_THAT(test.operators(), Each(AnyOf("aten::sym_size.int", std::string(kView), "wick::attention")));
  for (const Index length : {40, 1, 3, 17}) {
    EXPECT_TRUE(test.agrees({random_floats({2, length, 48}, 1), random_floats({2, length, 16}, 2),
                             random_floats({2, length, 16}, 3), random_floats({2, 1, 1, length}, 4)}))
        << length;
  }
}

TEST(Attention, LeavesWeightsThatAreAlsoAnOutput) {
  expect_left_alone("something else uses the scores or the weights", [](Builder& b, Operand* x) {
    output(b.graph, x = softmax(b, x));
    return x;
  });
}

TEST(Attention, LeavesASoftmaxOverTheQueries) {
  expect_left_alone("the softmax is not along the keys", [](Builder& b, Operand* x) { return softmax(b, x, 2); });
}

TEST(Attention, LeavesCappedScores) {
  expect_left_alone("something other than a scale or a mask changes the scores",
                    [](Builder& b, Operand* x) { return softmax(b, b.unary("aten::tanh.out", x)); });
}

TEST(Attention, TakesAFillThatKeepsSomeWeight) {
  expect_only_attention({.weigh = [](Builder& b, Operand* x) {
    return softmax(b, where(b, input(b.graph, kBool, {11, 13}), b.scalar(-2), x, x->bounds()));
  }});
}

TEST(Attention, TakesAMaskThatIsScaledWithTheScores) {
  expect_only_attention({.weigh = [](Builder& b, Operand* x) {
    return softmax(b, b.op("aten::mul.Scalar_out", {b.sum(x, b.given({11, 13})), 2.0}, x->bounds()));
  }});
}

// A row that the second mask hides whole must still weigh the keys that the first has hidden.
TEST(Attention, AppliesTwoFillsInTurnAndIgnoresANanThatTheyHide) {
  Built test =
      built({.batches = 1, .heads = 1, .key_heads = 1, .queries = 5, .keys = 5, .weigh = [](Builder& b, Operand* x) {
               for (const Sizes& sizes : {Sizes{5, 5}, {5}})
                 x = where(b, input(b.graph, kBool, sizes), b.scalar(-1e9F), x, x->bounds());
               return softmax(b, x);
             }});
  std::vector<float> future(25);
  for (int i = 0; i < 25; ++i) future[i] = i % 5 > i / 5 ? 1 : 0;
  std::vector<float> keys(40, 0.5F);
  keys[3] = NAN;
  EXPECT_THAT(test.operators(), ElementsAre("wick::attention"));
  EXPECT_TRUE(
      test.agrees({random_floats({1, 5, 8}, 1), Array::of<float>({1, 5, 8}, keys), random_floats({1, 5, 8}, 2),
                   Array::of<float>({5, 5}, future).as(kBool), Array::of<float>({5}, {1, 1, 0, 0, 0}).as(kBool)}));
}

TEST(Attention, ReadsACacheThatIsUpdatedInPlace) {
  const Attention a{.batches = 1, .key_heads = 2, .queries = 1};
  Built test([&](Builder& b) {
    Operand* cache = state(b.graph, kFloat32, {1, a.keys, 16});
    const std::vector<Operand*> indices = {nullptr, input(b.graph, kInt64, {1})};
    Operand* changed = b.op("aten::index_put.out", {cache, indices, b.given({1, 1, 16}), false}, cache->bounds());
    Operand* mixed = attend(b, a, b.given({1, 1, 48}), changed, changed);
    add(b.graph, "aten::copy_", {cache, changed, false});
    return mixed;
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::index_put.out", "wick::attention"));
  for (const int64_t at : {0, 1, 12}) EXPECT_TRUE(test.agrees({Array::of<int64_t>({1}, {at})})) << at;
}

TEST(Attention, ReadsOnlyTheFilledPartOfACacheThatIsWrittenBySlices) {
  const Attention a{.batches = 1, .key_heads = 2, .queries = 1};
  Built test([&](Builder& b) {
    Operand* cache = state(b.graph, kFloat32, {1, 15, 16});
    // The length of this input stands for the position.
    Operand* filled = b.given({a.keys}, true);
    Operand* end = b.vary(filled, 0);
    Operand* start = add(b.graph, "executorch_prim::sub.Scalar", {end, int64_t{1}, b.number()});
    Operand* changed = b.op("aten::slice_scatter.out", {cache, b.given({1, 1, 16}), int64_t{1}, start, end, int64_t{1}},
                            cache->bounds());
    Operand* q = b.given({1, 1, 48});
    add(b.graph, "aten::copy_", {cache, changed, false});
    Operand* heads = split_heads(b, changed, a.key_heads);
    Operand* seen =
        add(b.graph, "aten::slice_copy.Tensor_out",
            {heads, int64_t{2}, std::nullopt, end, int64_t{1}, b.graph.tensor(kFloat32, {1, 2, a.keys, 8}, true)});
    Operand* keys = b.permute(repeat_heads(b, seen, a), {0, 1, 3, 2});
    Operand* weights = softmax(b, matmul(b, split_heads(b, q, a.heads), keys));
    return matmul(b, weights, repeat_heads(b, seen, a));
  });
  EXPECT_THAT(test.operators(), ElementsAre("aten::sym_size.int", "executorch_prim::sub.Scalar",
                                            "aten::slice_scatter.out", "wick::attention", kView));
  for (const Index length : {1, 2, 13, 5}) {
    EXPECT_TRUE(test.agrees({random_floats({length}), random_floats({1, 1, 16}, length)})) << length;
  }
}

TEST(Attention, ReadsTheThreePartsOfOneProjectionInPlace) {
  for (const int64_t step : {1, 2}) {
    Built test([&](Builder& b) {
      Operand* parts = b.permute(b.given({2, 11, 3, 6, 8}), {2, 0, 3, 1, 4});
      const auto part = [&](int64_t i) {
        return b.op("aten::select_copy.int_out", {parts, int64_t{0}, i}, {2, 6, 11, 8});
      };
      Operand* last =
          b.op("aten::slice_copy.Tensor_out", {parts, int64_t{0}, int64_t{-1}, std::nullopt, step}, {1, 2, 6, 11, 8});
      Operand* weights = softmax(b, matmul(b, part(0), b.permute(part(1), {0, 1, 3, 2})));
      return matmul(b, weights, b.view(last, {2, 6, 11, 8}));
    });
    EXPECT_THAT(test.operators(), ElementsAre("wick::attention"));
    EXPECT_TRUE(test.agrees());
  }
}

TEST(Attention, TheLlamaOperatorAgreesWithItsPlainLoop) {
  for (const Index queries : {1, 9}) {
    for (const bool causal : {false, true}) {
      Built test([&](Builder& b) {
        Operand* q = b.given({2, queries, 6, 8});
        Operand* k = b.given({2, 20, 2, 8});
        Operand* v = b.given(k->bounds());
        Operand* mask = causal ? nullptr : b.given({queries, 20});
        return b.op("llama::custom_sdpa.out", {q, k, v, int64_t{5}, mask, 0.0, causal, std::nullopt}, q->bounds());
      });
      EXPECT_TRUE(test.agrees()) << queries << " " << causal;
    }
  }
}

}  // namespace
}  // namespace wick::optimizer
