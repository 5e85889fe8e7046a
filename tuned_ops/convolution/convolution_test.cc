// At each SIMD level, the tuned convolution must give what the portable one does. The operands are small multiples of
// 1/4, so every sum is exact in float32, in any order.
#include "tuned_ops/convolution/convolution.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "kernels/simd/every_level.h"
#include "runtime/host/thread_pool.h"
#include "runtime/registry.h"
#include "test/support/call.h"
#include "tuned_ops/support/fallback.h"

WICK_PORTABLE_RECORD(convolution);

namespace wick::test {
namespace {

using enum ScalarType;
using testing::PrintToString;

constexpr std::string_view kName = "aten::convolution.out";

struct Layer {
  Index batches = 1, groups = 1;
  Index channels = 1, filters = 1;  // Of each group.
  Sizes pixels, taps;
  Ints stride, padding, dilation, output_padding;
  bool transposed = false;

  Sizes input() const { return join(batches, groups * channels, pixels); }
  Sizes weight() const {
    return transposed ? join(groups * channels, filters, taps) : join(groups * filters, channels, taps);
  }
  // A size is below 1 if the window does not fit.
  Sizes positions() const {
    Sizes sizes;
    for (size_t d = 0; d < pixels.size(); ++d) {
      const Index window = (taps[d] - 1) * dilation[d] + 1;
      sizes.push_back(transposed ? (pixels[d] - 1) * stride[d] + window - 2 * padding[d] + output_padding[d]
                                 : (pixels[d] + 2 * padding[d] - window + stride[d]) / stride[d]);
    }
    return sizes;
  }
  Sizes output() const { return join(batches, groups * filters, positions()); }

  std::vector<Argument> arguments(const Array& x, const Array& w, const Argument& bias, const Array& out) const {
    return {x, w, bias, stride, padding, dilation, transposed, output_padding, int64_t{groups}, out};
  }

  static Sizes join(Index first, Index second, Sizes rest) {
    rest.insert(rest.begin(), {first, second});
    return rest;
  }
};

std::string describe(const Layer& layer) {
  return (layer.transposed ? "transposed " : "") + PrintToString(layer.input()) + " by " +
         PrintToString(layer.weight()) + ", stride " + PrintToString(layer.stride) + ", padding " +
         PrintToString(layer.padding) + ", dilation " + PrintToString(layer.dilation) + ", output padding " +
         PrintToString(layer.output_padding);
}

Index product(const Sizes& sizes) { return std::reduce(sizes.begin(), sizes.end(), Index{1}, std::multiplies()); }

// The tuned body alone, which cannot fall back, on real threads.
template <int kThreads, Activation kActivation>
Status body(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList stride, IntList padding,
            IntList dilation, bool transposed, IntList output_padding, int64_t groups, Tensor& out) {
  static HostThreadPool pool(kThreads);
  Context threaded = ctx;
  threaded.workers = Workers(&pool);
  return tuned::convolution(threaded, x, weight, bias, {stride, padding, dilation, transposed, output_padding, groups},
                            kActivation, out);
}

void prepare_body(Needs& needs, const Tensor& x, const Tensor& weight, const Tensor* bias, IntList, IntList, IntList,
                  bool transposed, IntList, int64_t, const Tensor& out) {
  tuned::reserve_convolution(needs, x, weight, bias, transposed, out);
}

constexpr Operator kOnOneThread = make_operator<body<1, Activation::kNone>, prepare_body>("one thread");
constexpr Operator kOnTwoWithRelu = make_operator<body<2, Activation::kRelu>, prepare_body>("two threads");

class Convolution : public EveryLevelTest {
 protected:
  Index pick(std::initializer_list<Index> choices) { return choices.begin()[random_() % choices.size()]; }
  Index between(Index least, Index most) { return least + static_cast<Index>(random_() % (most - least + 1)); }
  bool one_in(Index chances) { return between(1, chances) == 1; }

  Array quarters(const Sizes& sizes) {
    std::vector<float> values(product(sizes));
    for (float& value : values) value = static_cast<float>(between(-8, 8)) / 4;
    return Array::of(sizes, values);
  }

  DimOrder any_order(size_t rank) {
    DimOrder order(rank);
    std::iota(order.begin(), order.end(), 0);
    if (one_in(3)) std::shuffle(order.begin(), order.end(), random_);
    return order;
  }

  Layer any_layer() {
    Layer layer{.batches = one_in(20) ? 0 : pick({1, 1, 2}),
                .groups = pick({1, 1, 1, 2, 3, 8, 17}),
                .channels = pick({1, 1, 2, 3, 9}),
                .filters = pick({1, 1, 2, 5, 7, 20}),
                .transposed = one_in(2)};
    const Index dims = between(1, 3);
    for (Index d = 0; d < dims; ++d) {
      layer.pixels.push_back(one_in(8) ? 1 : between(1, d + 1 < dims ? 7 : pick({9, 40, 300})));
      layer.taps.push_back(pick({1, 2, 3, 3, 4, 7}));
      layer.stride.push_back(pick({1, 1, 2, 2, 3, 5}));
      layer.padding.push_back(pick({0, 0, 1, 1, 2, 9}));
      layer.dilation.push_back(pick({1, 1, 1, 2, 4}));
      layer.output_padding.push_back(between(0, std::max(layer.stride[d], layer.dilation[d]) - 1));
    }
    const bool fits = std::ranges::min(layer.positions()) > 0;
    return fits && product(layer.output()) * (layer.channels * product(layer.taps) + 50) < 1'000'000 ? layer
                                                                                                     : any_layer();
  }

  // Draws the operands, their dim orders, and whether the result is smaller than its bounds.
  void expect_agreement(const Layer& layer, ScalarType dtype = kFloat32) {
    SCOPED_TRACE(describe(layer) + " in " + std::string(name_of(dtype)));
    const size_t rank = layer.input().size();
    const Array x = quarters(layer.input());
    const Array weight = quarters(layer.weight());
    const Array bias = quarters({layer.groups * layer.filters});
    const auto bias_in = [&, has_bias = !one_in(3)](ScalarType type) {
      return has_bias ? Argument(bias.as(type)) : kNone;
    };
    const Array exact(kFloat32, layer.output());
    ASSERT_TRUE(call(wickop_convolution, layer.arguments(x, weight, bias_in(kFloat32), exact)));
    std::vector<float> want = exact.as(dtype).values<float>();

    for (const Operator* op : {find_operator(linked_operators(), kName), &kOnOneThread, &kOnTwoWithRelu}) {
      Sizes bounds = layer.output();
      for (Index& bound : bounds) bound += one_in(4) ? 1 : 0;
      const Array out = Array::dynamic(dtype, bounds, any_order(rank));
      ASSERT_TRUE(call(
          *op, layer.arguments(x.as(dtype, any_order(rank)), weight.as(dtype, any_order(rank)), bias_in(dtype), out)));
      if (op == &kOnTwoWithRelu) {
        for (float& value : want) value = std::max(value, 0.F);
      }
      ASSERT_EQ(out.sizes(), layer.output());
      ASSERT_TRUE(out.values<float>() == want) << op->name;
    }
  }

 private:
  std::mt19937 random_{1};
};
INSTANTIATE_TEST_SUITE_P(, Convolution, testing::ValuesIn(EveryLevelTest::levels()),
                         [](const auto& test) { return name_of(test.param); });

TEST_P(Convolution, AgreesOnRandomLayers) {
  for (int i = 0; i < 1000 && !HasFailure(); ++i) {
    expect_agreement(any_layer(), one_in(4) ? (one_in(2) ? kFloat16 : kBFloat16) : kFloat32);
  }
}

// Large enough to be cut into several bands, boxes, blocks of taps and tasks.
TEST_P(Convolution, AgreesOnLargeLayers) {
  for (const bool transposed : {false, true}) {
    for (const Index channels : {1, 3}) {
      for (const Layer& layer : std::vector<Layer>{
               {1, 9, channels, 1, {4500}, {5}, {1}, {2}, {3}, {0}, transposed},
               {1, 1, channels, 2, {4500}, {3}, {2}, {1}, {2}, {1}, transposed},
               {1, 1, channels, 2, {2500}, {2}, {5}, {0}, {1}, {4}, transposed},
               {1, 1, channels, 2, {700}, {16}, {8}, {4}, {1}, {0}, transposed},
               {1, 1, channels, 2, {400}, {300}, {1}, {0}, {1}, {0}, transposed},
               {1, 1, channels, 11, {70, 65}, {4, 4}, {2, 2}, {1, 1}, {1, 1}, {0, 1}, transposed},
               {2, 1, channels, 1, {20, 300}, {2, 3}, {3, 1}, {0, 1}, {1, 1}, {2, 0}, transposed},
               {1, 1, channels, 2, {15, 20}, {13, 13}, {1, 2}, {6, 6}, {1, 1}, {0, 0}, transposed},
               {1, 1, channels, 2, {40, 9, 11}, {3, 2, 3}, {2, 1, 2}, {1, 0, 1}, {1, 2, 1}, {1, 0, 1}, transposed},
           }) {
        expect_agreement(layer);
      }
    }
    expect_agreement({1, 1, 800, 7, {5, 6}, {2, 2}, {2, 2}, {0, 0}, {1, 1}, {0, 0}, transposed});
  }
}

// Vectors read past the end of a line, into the next line or plane.
TEST_P(Convolution, KeepsANanToItsOwnWindows) {
  for (const bool transposed : {false, true}) {
    for (const int64_t stride : {1, 2}) {
      const Layer layer{1, 9, 1, 1, {5, 7}, {3, 3}, {stride, stride}, {1, 1}, {1, 1}, {0, 0}, transposed};
      std::vector<float> pixels = quarters(layer.input()).values<float>();
      for (const int at : {0, 34, 76, 105, 314}) pixels[at] = NAN;
      const Array x = Array::of(layer.input(), pixels);
      const Array weight = quarters(layer.weight());
      const Array want(kFloat32, layer.output());
      const Array got(kFloat32, layer.output());
      ASSERT_TRUE(call(wickop_convolution, layer.arguments(x, weight, kNone, want)));
      ASSERT_TRUE(call(kOnOneThread, layer.arguments(x, weight, kNone, got)));
      EXPECT_THAT(got.values<float>(), testing::Pointwise(testing::NanSensitiveFloatEq(), want.values<float>()));
    }
  }
}

TEST(TunedConvolution, LeavesOtherDtypesAndHugeStridesToThePortableOne) {
  constexpr int64_t kHuge = (int64_t{1} << 31) - 1;
  for (const auto& [dtype, stride] : {std::pair(kFloat64, int64_t{3}), {kInt32, 3}, {kFloat32, kHuge}}) {
    const Layer layer{1, 1, 1, 1, {2}, {2}, {stride}, {stride}, {1}, {0}};
    const Array x = Array::of<float>({1, 1, 2}, {2, 3}).as(dtype);
    const Array out(dtype, {1, 1, 3});
    EXPECT_FALSE(call(kOnOneThread, layer.arguments(x, x, kNone, out)));
    ASSERT_TRUE(call(kName, layer.arguments(x, x, kNone, out)));
    EXPECT_THAT(out.values<float>(), testing::ElementsAre(0, 13, 0));
  }
}

TEST(TunedConvolution, RefusesWhatThePortableOneDoes) {
  const Layer layer{1, 1, 2, 3, {5}, {2}, {1}, {0}, {1}, {0}};
  const Array x = Array::random(kFloat32, layer.input(), 1);
  const Array weight = Array::random(kFloat32, layer.weight(), 2);
  const Array out(kFloat32, layer.output());
  for (const std::vector<Argument>& arguments : {
           layer.arguments(x, weight, Array::random(kFloat32, {2}, 3), out),
           layer.arguments(x, weight.as(kFloat16), kNone, out),
           layer.arguments(x, Array::random(kFloat32, {3, 1, 2}, 4), kNone, out),
           layer.arguments(x, Array::random(kFloat32, {}, 5), kNone, out),
           layer.arguments(x, weight, kNone, Array(kFloat32, {1, 3, 3})),
       }) {
    EXPECT_NE(refusal(kName, arguments), "");
    EXPECT_EQ(refusal(kName, arguments), call(wickop_convolution, arguments).message());
  }
}

TEST_P(Convolution, ResamplesEachChannelByALongFilter) {
  for (int trial = 0; trial < 40; ++trial) {
    const bool transposed = trial % 2 == 0;
    expect_agreement({.batches = pick({1, 2}),
                      .groups = pick({1, 3, 9}),
                      .filters = pick({1, 1, 2}),
                      .pixels = {pick({60, 511, 1300})},
                      .taps = {between(1, 50)},
                      .stride = {transposed ? 2 : pick({3, 7, 60})},
                      .padding = {pick({0, 0, 1, 6, 55})},
                      .dilation = {1},
                      .output_padding = {between(0, 1)},
                      .transposed = transposed});
  }
}

}  // namespace
}  // namespace wick::test
