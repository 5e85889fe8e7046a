// At each SIMD level, the tuned elementwise operators, copies, reductions and norms must give what the portable ones
// do.
#include <bit>
#include <cmath>
#include <limits>
#include <random>

#include "kernels/simd/every_level.h"
#include "runtime/registry.h"
#include "test/support/call.h"

namespace wick {

Registry tuned_operators();

namespace test {
namespace {

using enum ScalarType;
using ArgumentList = std::vector<Argument>;
using Limits = std::numeric_limits<float>;

// Below, at and above the sizes of vectors, unrolled loops and blocks.
const Sizes kLengths = {1, 3, 4, 5, 8, 15, 16, 17, 32, 33, 63, 64, 65, 512, 513};
const DimOrder kChannelsLast = {0, 2, 3, 1};
constexpr float kInfinity = Limits::infinity();
constexpr double kExact = 0;
constexpr double kFewUlps = 8e-7;

struct Output {
  ScalarType dtype;
  Sizes sizes;
  DimOrder order = {};
};

// Zeros must have the same sign.
bool is_close(double got, double want, double relative, double absolute) {
  if (std::isnan(want)) return std::isnan(got);
  if (got == want) return std::signbit(got) == std::signbit(want) || absolute > 0;
  return std::isfinite(want) && std::abs(got - want) <= relative * std::abs(want) + absolute;
}

testing::AssertionResult agrees(const std::string& name, const ArgumentList& inputs, const std::vector<Output>& outputs,
                                double relative = kExact, double absolute = 0) {
  std::vector<Array> results[2];
  for (const int side : {0, 1}) {
    ArgumentList arguments = inputs;
    for (const Output& output : outputs) {
      arguments.emplace_back(results[side].emplace_back(output.dtype, output.sizes, output.order));
    }
    const Operator* op = find_operator(side == 0 ? linked_operators() : tuned_operators(), name);
    if (op == nullptr) return testing::AssertionFailure() << "there is no " << name;
    if (testing::AssertionResult ran = call(*op, arguments); !ran) return ran << " in " << name;
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto want = results[0][i].values<ops::Complex128>();
    const auto got = results[1][i].values<ops::Complex128>();
    for (size_t k = 0; k < want.size(); ++k) {
      if (is_close(got[k].real(), want[k].real(), relative, absolute) &&
          is_close(got[k].imag(), want[k].imag(), relative, absolute)) {
        continue;
      }
      return testing::AssertionFailure() << name << " to " << name_of(outputs[i].dtype)
                                         << testing::PrintToString(outputs[i].sizes) << ": output " << i << "[" << k
                                         << "] is " << got[k] << ", not " << want[k];
    }
  }
  return testing::AssertionSuccess();
}

Array floats(const std::vector<float>& values) { return Array::of({std::ssize(values)}, values); }
Array noise(const Sizes& sizes, uint32_t seed = 1) { return Array::random(kFloat32, sizes, seed); }

std::vector<float> corners() {
  std::vector<float> all = {Limits::quiet_NaN()};
  for (const float x : {0.F, 1e-42F, 1e-20F, 0.3F, 0.5F, 1.F, 1.5F, 2.F, 2.5F, 3.F, 7.F, 300.F, 65520.F, 8388609.F,
                        3e9F, 1e25F, Limits::max(), kInfinity}) {
    all.insert(all.end(), {x, -x});
  }
  return all;
}

// The corners, a sample of all bit patterns, and a finer one of the numbers that models meet.
Array sweep() {
  std::vector<float> all = corners();
  for (uint64_t bits = 0; bits >> 32 == 0; bits += 1000003) all.push_back(std::bit_cast<float>(uint32_t(bits)));
  for (int i = -2000; i < 2000; ++i) all.push_back(static_cast<float>(i) * 5.1e-3F);
  return floats(all);
}

TEST(TunedRecords, TakeTheParametersOfThePortableOnes) {
  for (const Operator* tuned : tuned_operators()) {
    if (tuned->name.starts_with("wick::")) continue;
    const Operator* portable = find_operator(linked_operators(), tuned->name);
    ASSERT_NE(portable, nullptr) << tuned->name;
    const auto is_same = [](Parameter a, Parameter b) { return a.type == b.type && a.optional == b.optional; };
    EXPECT_TRUE(std::ranges::equal(tuned->parameters, portable->parameters, is_same)) << tuned->name;
  }
}

WICK_SIMD_SUITE(Elementwise);

TEST_P(Elementwise, FunctionsOfOneNumber) {
  const Array x = sweep();
  const std::vector<Output> out = {{kFloat32, x.sizes()}};
  for (const std::string name : {"neg", "abs", "sign", "floor", "ceil", "round", "sqrt", "rsqrt", "reciprocal", "relu",
                                 "hardsigmoid", "hardswish"}) {
    EXPECT_TRUE(agrees("aten::" + name + ".out", {x}, out));
  }
  for (const std::string name : {"expm1", "log", "log2", "log10", "log1p", "sin", "cos", "tanh"}) {
    EXPECT_TRUE(agrees("aten::" + name + ".out", {x}, out, kFewUlps));
  }
  for (const std::string name : {"exp", "erf", "sigmoid", "silu"}) {
    EXPECT_TRUE(agrees("aten::" + name + ".out", {x}, out, kFewUlps, 1e-35));
  }
  for (const std::string kind : {"none", "tanh"}) EXPECT_TRUE(agrees("aten::gelu.out", {x, kind}, out, kFewUlps, 1e-6));
  for (const double exponent : {-2.0, -1.0, -0.5, 0.0, 0.3, 0.5, 1.0, 2.0, 3.0, 5.0, -7.5}) {
    EXPECT_TRUE(agrees("aten::pow.Tensor_Scalar_out", {x, exponent}, out, kFewUlps)) << exponent;
  }
  EXPECT_TRUE(agrees("aten::pow.Scalar_out", {10.0, x}, out, kFewUlps));
  EXPECT_TRUE(agrees("aten::leaky_relu.out", {x, 0.1}, out));
  EXPECT_TRUE(agrees("aten::elu.out", {x, 1.5, 0.9, 1.1}, out, kFewUlps, 1e-44));
  EXPECT_TRUE(agrees("aten::clamp.out", {x, 1, -1}, out));
  EXPECT_TRUE(agrees("aten::clamp.out", {x, kNone, 0.0}, out));
  EXPECT_TRUE(agrees("aten::hardtanh.out", {x, 0, 6}, out));
  EXPECT_TRUE(agrees("aten::rsub.Scalar_out", {x, 1, 2.5}, out));
  for (const std::string name : {"isnan", "logical_not"})
    EXPECT_TRUE(agrees("aten::" + name + ".out", {x}, {{kBool, x.sizes()}}));
}

TEST_P(Elementwise, LogarithmsOfWholePowersAreExact) {
  EXPECT_TRUE(agrees("aten::log2.out", {floats({0x1p-100F, 0.25F, 1, 8, 0x1p29F, 0x1p127F})}, {{kFloat32, {6}}}));
  EXPECT_TRUE(agrees("aten::log10.out", {floats({1, 10, 100, 1e3F, 1e4F, 1e5F, 1e6F, 1e7F, 1e8F})}, {{kFloat32, {9}}}));
}

TEST_P(Elementwise, EveryPairOfCorners) {
  const Index count = std::ssize(corners());
  for (const ScalarType dtype : {kFloat32, kFloat16, kBFloat16}) {
    const Array a = floats(corners()).as(dtype);
    const Array b = Array::of({count, 1}, corners()).as(dtype);
    const std::vector<Output> out = {{dtype, {count, count}}};
    for (const double alpha : {1.0, 0.3}) {
      for (const std::string name : {"add", "sub"}) EXPECT_TRUE(agrees("aten::" + name + ".out", {a, b, alpha}, out));
    }
    for (const std::string name : {"mul", "div", "maximum", "minimum"})
      EXPECT_TRUE(agrees("aten::" + name + ".out", {a, b}, out));
    for (const std::string name : {"hypot.out", "atan2.out", "pow.Tensor_Tensor_out"}) {
      EXPECT_TRUE(agrees("aten::" + name, {a, b}, out, dtype == kFloat32 ? kFewUlps : 1e-2));
    }
    for (const std::string name : {"eq.Tensor_out", "ne.Tensor_out", "lt.Tensor_out", "le.Tensor_out", "gt.Tensor_out",
                                   "ge.Tensor_out", "logical_and.out", "logical_or.out"}) {
      EXPECT_TRUE(agrees("aten::" + name, {a, b}, {{kBool, {count, count}}}));
    }
    const Array mask = Array::random(kBool, {count, count}, 1);
    EXPECT_TRUE(agrees("aten::where.self_out", {mask, a, b}, out));
    EXPECT_TRUE(agrees("aten::masked_fill.Scalar_out", {a, mask, 0.1}, out));
    EXPECT_TRUE(agrees("aten::mul.Scalar_out", {a, 0.1}, {{dtype, {count}}}));
    EXPECT_TRUE(agrees("aten::add.Scalar_out", {a, 0.1, 1}, {{dtype, {count}}}));
    EXPECT_TRUE(agrees("aten::gt.Scalar_out", {a, 0.3}, {{kBool, {count}}}));
  }
}

TEST_P(Elementwise, ComplexNumbers) {
  std::vector<ops::Complex64> numbers = Array::random(kComplex64, {40}, 1).values<ops::Complex64>();
  const float parts[] = {0.F, -0.F, 1.F, -2.5F, kInfinity, -kInfinity, Limits::quiet_NaN()};
  for (const float real : parts) {
    for (const float imag : parts) numbers.emplace_back(real, imag);
  }
  const Index count = std::ssize(numbers);
  const Array a = Array::of({count}, numbers);
  const Array b = Array::of({count, 1}, numbers);
  const std::vector<Output> out = {{kComplex64, {count, count}}};
  EXPECT_TRUE(agrees("aten::sub.out", {a, b, 1}, out));
  EXPECT_TRUE(agrees("aten::mul.out", {a, b}, out));
  EXPECT_TRUE(agrees("aten::mul.out", {b, noise({count})}, out));
  EXPECT_TRUE(agrees("aten::div.out", {a, b}, out, kFewUlps, 1e-6));
  for (const std::string name : {"complex", "polar"}) {
    EXPECT_TRUE(agrees("aten::" + name + ".out", {noise({count, 1}), noise({count}, 2)}, out, kFewUlps));
  }
  for (const std::string name : {"abs", "angle"})
    EXPECT_TRUE(agrees("aten::" + name + ".out", {a}, {{kFloat32, {count}}}, kFewUlps));
  for (const std::string name : {"neg", "_conj_copy"})
    EXPECT_TRUE(agrees("aten::" + name + ".out", {a}, {{kComplex64, {count}}}));
  EXPECT_TRUE(agrees("aten::exp.out", {a}, {{kComplex64, {count}}}, kFewUlps, 1e-30));
}

TEST_P(Elementwise, EveryLength) {
  for (const Index length : kLengths) {
    for (const Sizes& other : {Sizes{3, length}, Sizes{length}, Sizes{3, 1}, Sizes{}}) {
      EXPECT_TRUE(agrees("aten::mul.out", {noise({3, length}), noise(other, 2)}, {{kFloat32, {3, length}}}));
      EXPECT_TRUE(agrees("aten::mul.out", {Array::random(kComplex64, {3, length}, 1), Array::random(kInt8, other, 2)},
                         {{kComplex64, {3, length}}}));
    }
  }
}

TEST_P(Elementwise, RandomBroadcastsLayoutsAndDtypes) {
  std::mt19937 random(1);
  const auto any_order = [&] {
    DimOrder order = {0, 1, 2};
    std::shuffle(order.begin(), order.end(), random);
    return order;
  };
  for (int round = 0; round < 40; ++round) {
    const Sizes sizes = {Index(1 + random() % 4), kLengths[random() % 11], kLengths[random() % 11]};
    Sizes other = sizes;
    for (Index& size : other) size = random() % 3 == 0 ? 1 : size;
    const ScalarType dtype = std::array{kFloat32, kFloat16, kBFloat16}[random() % 3];
    const ScalarType second = std::array{dtype, kUInt8, kInt64}[random() % 3];
    EXPECT_TRUE(
        agrees("aten::add.out",
               {noise(sizes).as(dtype, any_order()), Array::random(second, other, 2).as(second, any_order()), 1},
               {{dtype, sizes, any_order()}}));
  }
}

TEST_P(Elementwise, ThreadsShareALargeTensor) {
  EXPECT_TRUE(agrees("aten::atan2.out", {noise({3, 70, 111}), noise({70, 1})}, {{kFloat32, {3, 70, 111}}}, kFewUlps));
}

TEST_P(Elementwise, Conversions) {
  const Array x = sweep();
  const ScalarType dtypes[] = {kBool,    kUInt8,    kInt8,    kInt16,   kInt32,    kInt64,
                               kFloat16, kBFloat16, kFloat32, kFloat64, kComplex64};
  for (const ScalarType other : dtypes) {
    EXPECT_TRUE(agrees("aten::_to_copy.out", {x, false, kNone}, {{other, x.sizes()}}));
    EXPECT_TRUE(agrees("aten::_to_copy.out", {x.as(other), false, kNone}, {{kFloat32, x.sizes()}}));
    const Array few = floats(corners()).as(other);
    for (const ScalarType to : dtypes)
      EXPECT_TRUE(agrees("aten::_to_copy.out", {few, false, kNone}, {{to, few.sizes()}})) << name_of(other);
  }
  EXPECT_TRUE(
      agrees("quantized_decomposed::quantize_per_tensor.out", {x, 0.051, 3, -100, 127, kInt8}, {{kInt8, x.sizes()}}));
  EXPECT_TRUE(agrees("quantized_decomposed::dequantize_per_tensor.out", {x.as(kUInt8), 0.051, 3, 0, 255, kUInt8, kNone},
                     {{kFloat32, x.sizes()}}));
}

TEST(ElementwiseRefusals, NameTheirCause) {
  const auto message = [](const char* name, const ArgumentList& arguments) {
    return std::string(call(*find_operator(tuned_operators(), name), arguments).message());
  };
  EXPECT_THAT(message("aten::mul.out", {noise({2}), noise({3}), noise({3})}), testing::HasSubstr("[2]"));
  EXPECT_THAT(message("aten::gelu.out", {noise({2}), std::string("fast"), noise({2})}), testing::HasSubstr("fast"));
  EXPECT_THAT(message("aten::clamp.out", {noise({2}), 1e300, kNone, noise({2})}), testing::HasSubstr("does not fit"));
}

WICK_SIMD_SUITE(Copies);

TEST_P(Copies, TransposesOfEverySizeOfElement) {
  for (const ScalarType dtype : {kUInt8, kFloat16, kFloat32, kComplex64, kComplex128}) {
    for (const Index rows : {1, 3, 4, 8, 17, 33}) {
      for (const Index columns : {2, 8, 16, 35, 131}) {
        EXPECT_TRUE(agrees("aten::permute_copy.out", {Array::random(dtype, {rows, columns}, 1), Ints{1, 0}},
                           {{dtype, {columns, rows}}}));
      }
    }
  }
}

TEST_P(Copies, EveryPermutationOfALargeTensor) {
  const Sizes sizes = {67, 5, 201};
  const Array x = noise(sizes);
  for (Ints order = {0, 1, 2}; std::next_permutation(order.begin(), order.end());) {
    EXPECT_TRUE(agrees("aten::permute_copy.out", {x, order},
                       {{kFloat32, {sizes[order[0]], sizes[order[1]], sizes[order[2]]}}}));
  }
}

TEST_P(Copies, RowsOfEveryLength) {
  for (const ScalarType dtype : {kUInt8, kFloat32, kInt64}) {
    for (const Index length : kLengths) {
      const Array x = Array::random(dtype, {3, 2 * length}, 1);
      const Array column = Array::random(dtype, {3, 1}, 2);
      EXPECT_TRUE(agrees("aten::slice_copy.Tensor_out", {x, 1, length, kNone, 1}, {{dtype, {3, length}}}));
      EXPECT_TRUE(agrees("aten::slice_copy.Tensor_out", {x, 1, 1, kNone, 2}, {{dtype, {3, length}}}));
      EXPECT_TRUE(agrees("aten::expand_copy.out", {column, Ints{3, length}, false}, {{dtype, {3, length}}}));
      EXPECT_TRUE(agrees("aten::cat.out", {Arrays{x, column, x}, -1}, {{dtype, {3, 4 * length + 1}}}));
      EXPECT_TRUE(agrees("aten::constant_pad_nd.out", {x, Ints{length, 1, 0, 2}, 7}, {{dtype, {5, 3 * length + 1}}}));
      const Arrays pair = {Array::random(dtype, {length, 1}, 1), Array::random(dtype, {length, 1}, 2)};
      EXPECT_TRUE(agrees("aten::cat.out", {pair, 1}, {{dtype, {length, 2}}}));
    }
  }
}

TEST_P(Copies, IndicesThatRowsShare) {
  for (const Index length : {7, 8, 17, 33, 2100}) {
    std::vector<int64_t> places(length + 6);
    for (Index i = 0; i < std::ssize(places); ++i) places[i] = i < length + 3 ? std::abs(i - 3) : length - i;
    const Array x = noise({2, 3, length});
    const Array index = Array::of({length + 6}, places);
    const Array rows = Array::of<int32_t>({4, 1}, {2, 0, -1, 1});
    EXPECT_TRUE(agrees("aten::index.Tensor_out", {x, Arrays{kNone, kNone, index}}, {{kFloat32, {2, 3, length + 6}}}));
    EXPECT_TRUE(agrees("aten::index.Tensor_out", {x, Arrays{kNone, rows, index}}, {{kFloat32, {2, 4, length + 6}}}));
    EXPECT_TRUE(agrees("aten::index_select.out", {noise({3, 10}), 1, Array::random(kInt32, {length}, 1)},
                       {{kFloat32, {3, length}}}));
  }
}

WICK_SIMD_SUITE(Lines);

// Checks all that works along the middle dimension.
void expect_agreement_along(const Array& x, double tolerance) {
  const ScalarType dtype = x.tensor().dtype();
  const Sizes sizes = x.sizes();
  const Output result = {dtype, {sizes[0], sizes[2]}};
  const Output positions = {kInt64, result.sizes};
  SCOPED_TRACE(testing::PrintToString(sizes));
  EXPECT_TRUE(agrees("aten::sum.IntList_out", {x, Ints{1}, false, kNone}, {result}, tolerance, 4 * tolerance));
  EXPECT_TRUE(
      agrees("aten::mean.out", {x, Ints{1}, true, kNone}, {{dtype, {sizes[0], 1, sizes[2]}}}, tolerance, tolerance));
  EXPECT_TRUE(agrees("aten::var_mean.correction_out", {x, Ints{1}, 1, false}, {result, result}, tolerance, tolerance));
  EXPECT_TRUE(agrees("aten::max.dim_max", {x, 1, false}, {result, positions}));
  EXPECT_TRUE(agrees("aten::min.dim_min", {x, 1, false}, {result, positions}));
  EXPECT_TRUE(agrees("aten::_softmax.out", {x, 1, false}, {{dtype, sizes}}, tolerance));
  EXPECT_TRUE(agrees("aten::_log_softmax.out", {x, 1, false}, {{dtype, sizes}}, tolerance, tolerance));
}

TEST_P(Lines, RowsAndColumnsOfEveryLength) {
  for (const Index length : kLengths) {
    expect_agreement_along(noise({length <= 16 ? 67 : 3, length, 1}), 2e-6);
    expect_agreement_along(noise({2, 3, length}), 2e-6);
  }
  expect_agreement_along(noise({2, 150, 9}), 2e-6);
  expect_agreement_along(noise({3, 40, 5}).as(kBFloat16), 1e-2);
}

TEST_P(Lines, TiesAndValuesThatAreNotFinite) {
  for (const Sizes& sizes : {Sizes{20, 5, 1}, Sizes{8, 70, 1}, Sizes{2, 9, 20}}) {
    std::vector<float> values = Array::random(kInt8, sizes, 1).values<float>();
    std::mt19937 random(2);
    for (const float odd : {kInfinity, -kInfinity, -kInfinity, Limits::quiet_NaN(), Limits::quiet_NaN()}) {
      values[random() % values.size()] = odd;
    }
    expect_agreement_along(Array::of(sizes, values), 2e-6);
  }
}

TEST_P(Lines, LongSumsAndLargeMeansStayAccurate) {
  const Array tenths = floats(std::vector<float>(300001, 0.1F));
  EXPECT_TRUE(agrees("aten::sum.out", {tenths, kNone}, {{kFloat32, {}}}, 1e-6));
  EXPECT_TRUE(agrees("aten::var.out", {floats(std::vector<float>(999, 1234.567F)), kNone, true, false},
                     {{kFloat32, {}}}, kExact, 1e-12));
}

TEST_P(Lines, SeveralDimensionsInEitherLayout) {
  for (const DimOrder& order : {DimOrder{}, kChannelsLast}) {
    const Array x = noise({2, 6, 5, 7}).as(kFloat32, order);
    EXPECT_TRUE(agrees("aten::amax.out", {x, Ints{2, 3}, false}, {{kFloat32, {2, 6}}}));
    EXPECT_TRUE(agrees("aten::amin.out", {x, Ints{0, 2}, false}, {{kFloat32, {6, 7}}}));
    EXPECT_TRUE(agrees("aten::argmax.out", {x, kNone, false}, {{kInt64, {}}}));
    for (const DimOrder& out_order : {DimOrder{}, kChannelsLast}) {
      EXPECT_TRUE(agrees("aten::amax.out", {x, Ints{0}, true}, {{kFloat32, {1, 6, 5, 7}, out_order}}));
      EXPECT_TRUE(agrees("aten::_softmax.out", {x, 1, false}, {{kFloat32, x.sizes(), out_order}}, 2e-6));
    }
  }
}

TEST_P(Lines, LayerNorm) {
  for (const Index length : kLengths) {
    const ScalarType dtype = length == 33 ? kFloat16 : kFloat32;
    const double tolerance = dtype == kFloat16 ? 2e-3 : 4e-6;
    EXPECT_TRUE(agrees("aten::native_layer_norm.out",
                       {noise({3, length}).as(dtype), Ints{length}, noise({length}, 2), noise({length}, 3), 1e-5},
                       {{dtype, {3, length}}, {kFloat32, {3, 1}}, {kFloat32, {3, 1}}}, tolerance, tolerance));
  }
}

TEST_P(Lines, ChannelNorms) {
  const Array weight = noise({6}, 2);
  const Array bias = noise({6}, 3);
  const Array variance = floats({1, 2, 3, 4, 5, 6});
  for (const DimOrder& order : {DimOrder{}, kChannelsLast}) {
    const Array x = noise({2, 6, 5, 7}).as(kFloat32, order);
    const auto outputs = [&](const Sizes& saved) {
      return std::vector<Output>{{kFloat32, x.sizes(), order}, {kFloat32, saved}, {kFloat32, saved}};
    };
    EXPECT_TRUE(
        agrees("aten::native_group_norm.out", {x, weight, bias, 2, 6, 35, 3, 1e-5}, outputs({2, 3}), 2e-6, 2e-6));
    EXPECT_TRUE(agrees("aten::_native_batch_norm_legit.no_stats_out", {x, kNone, bias, true, 0.1, 1e-5}, outputs({6}),
                       2e-6, 2e-6));
    EXPECT_TRUE(agrees("aten::_native_batch_norm_legit_no_training.out", {x, weight, kNone, bias, variance, 0.1, 1e-5},
                       outputs({0}), 2e-6, 2e-6));
  }
}

WICK_SIMD_SUITE(Images);

TEST_P(Images, AreResizedUpAndDown) {
  const Array x = noise({2, 3, 11, 37});
  for (const Ints& size : {Ints{1, 1}, {4, 90}, {11, 37}, {30, 5}, {23, 75}}) {
    const std::vector<Output> out = {{kFloat32, {2, 3, size[0], size[1]}}};
    for (const bool aligned : {false, true}) {
      for (const std::string name : {"upsample_bilinear2d", "_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"})
        EXPECT_TRUE(agrees("aten::" + name + ".out", {x, size, aligned, kNone, kNone}, out, 0, 1e-6));
      EXPECT_TRUE(agrees("aten::upsample_bilinear2d.vec_out", {x, size, aligned, kNone}, out, 0, 1e-6));
    }
    EXPECT_TRUE(agrees("aten::_adaptive_avg_pool2d.out", {x, size}, out, 0, 1e-6));
  }
}

TEST_P(Images, AreSampledInsideOutsideAndAtPointsThatAreNoNumbers) {
  std::vector<float> points = noise({2, 15, 20, 2}, 2).values<float>();
  for (float& point : points) point *= 1.4F;
  std::ranges::copy(corners(), points.begin() + 7);
  const Array grid = Array::of({2, 15, 20, 2}, points);
  for (const int64_t padding : {0, 1}) {
    for (const bool aligned : {false, true}) {
      EXPECT_TRUE(agrees("aten::grid_sampler_2d.out", {noise({2, 3, 6, 9}), grid, 0, padding, aligned},
                         {{kFloat32, {2, 3, 15, 20}}}, 0, 1e-6));
    }
  }
}

TEST(RunningSums, AcrossRowsAreExactlyThePlainOnes) {
  for (const Sizes& sizes : {Sizes{2, 50, 9}, {3, 4, 600}, {5, 1, 3}}) {
    for (const int64_t dim : {0, 1, -1})
      EXPECT_TRUE(agrees("aten::cumsum.out", {noise(sizes), dim, kNone}, {{kFloat32, sizes}}));
  }
}

WICK_SIMD_SUITE(ComplexProducts);

TEST_P(ComplexProducts, OfAnySizeAndLayoutOfTheLeftFactor) {
  for (const Sizes& s : {Sizes{3, 1, 1, 1}, {2, 6, 50, 6}, {2, 19, 7, 33}, {1, 4, 0, 3}}) {
    const Array a = Array::random(kComplex64, {s[0], s[1], s[2]}, 1);
    const Array b = Array::random(kComplex64, {s[0], s[2], s[3]}, 2);
    for (const DimOrder& order : {DimOrder{0, 1, 2}, {2, 0, 1}})
      EXPECT_TRUE(agrees("aten::bmm.out", {a.as(kComplex64, order), b}, {{kComplex64, {s[0], s[1], s[3]}}}, 0, 1e-5));
  }
}

}  // namespace
}  // namespace test
}  // namespace wick
