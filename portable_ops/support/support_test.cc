#include <cmath>
#include <limits>

#include "portable_ops/support/arithmetic.h"
#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/promotion.h"
#include "portable_ops/support/shapes.h"
#include "test/support/call.h"

namespace wick::ops {
namespace {

using enum ScalarType;
using test::Array;
using test::call;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Promotion, IsPyTorchsTable) {
  // Bool, unsigned byte, char, short, int, long, half, bfloat16, float, double, and three widths of complex.
  constexpr std::string_view kLetters = "?ucsilhbfdHFD";
  constexpr ScalarType kDtypes[] = {kBool,     kUInt8,   kInt8,    kInt16,     kInt32,     kInt64,     kFloat16,
                                    kBFloat16, kFloat32, kFloat64, kComplex32, kComplex64, kComplex128};
  constexpr std::string_view kTable[] = {
      "?ucsilhbfdHFD", "uussilhbfdHFD", "cscsilhbfdHFD", "ssssilhbfdHFD", "iiiiilhbfdHFD",
      "llllllhbfdHFD", "hhhhhhhffdHFD", "bbbbbbfbfdFFD", "fffffffffdFFD", "ddddddddddDDD",
      "HHHHHHHFFDHFD", "FFFFFFFFFDFFD", "DDDDDDDDDDDDD",
  };
  for (size_t a = 0; a < kLetters.size(); ++a) {
    for (size_t b = 0; b < kLetters.size(); ++b) {
      EXPECT_STREQ(name_of(promote(kDtypes[a], kDtypes[b])), name_of(kDtypes[kLetters.find(kTable[a][b])]))
          << kLetters[a] << kLetters[b];
    }
  }
}

TEST(Promotion, NumbersAndRankZeroCountOnlyInAHigherCategory) {
  const auto vector = [](ScalarType dtype) { return View(dtype, nullptr, Dims{2}); };
  const auto single = [](ScalarType dtype) { return View(dtype, nullptr, {}); };
  EXPECT_EQ(result_type(vector(kInt8), Number(1000)), kInt8);
  EXPECT_EQ(result_type(vector(kBool), Number(1)), kInt64);
  EXPECT_EQ(result_type(vector(kInt64), Number(0.5)), kFloat32);
  EXPECT_EQ(result_type(single(kFloat16), Number(0.5)), kFloat16);
  EXPECT_EQ(result_type(vector(kFloat16), single(kFloat64)), kFloat16);
  EXPECT_EQ(result_type(vector(kInt32), single(kFloat64)), kFloat64);
  EXPECT_EQ(result_type(vector(kFloat32), single(kComplex128)), kComplex64);
  EXPECT_EQ(result_type(vector(kInt32), single(kComplex128)), kComplex128);
}

TEST(Convert, ConnectsEveryPairOfDtypes) {
  // Long enough to take several blocks.
  std::vector<float> values(1100);
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<float>(i % 7);
  const Array source = Array::of<float>({std::ssize(values)}, values);
  for (int from = 0; from < 32; ++from) {
    for (int to = 0; to < 32; ++to) {
      const auto first = static_cast<ScalarType>(from);
      const auto second = static_cast<ScalarType>(to);
      if (!kNumbers.has(first) || !kNumbers.has(second)) continue;
      std::vector<float> expected = values;
      for (float& value : expected) value = first == kBool || second == kBool ? std::min(value, 1.F) : value;
      ASSERT_EQ(source.as(first).as(second).values<float>(), expected) << name_of(first) << " " << name_of(second);
    }
  }
}

TEST(Convert, TruncatesWrapsAndKeepsLargeIntegers) {
  const Array reals = Array::of<double>({4}, {-1.9, 300.5, NAN, 1e30});
  EXPECT_THAT(reals.as(kInt32).values<int64_t>(), ElementsAre(-1, 300, INT32_MIN, INT32_MIN));
  EXPECT_THAT(reals.as(kUInt8).values<int64_t>(), ElementsAre(255, 44, 0, 0));
  EXPECT_THAT(reals.as(kBool).values<int64_t>(), ElementsAre(1, 1, 1, 1));
  EXPECT_THAT(Array::of<double>({}, {0x1.8p63}).values<uint64_t>(), ElementsAre(uint64_t{3} << 62));
  EXPECT_THAT(Array::of<int64_t>({}, {INT64_MAX}).values<uint64_t>(), ElementsAre(INT64_MAX));
  EXPECT_THAT(Array::of<Complex64>({2}, {{0, 2}, {0, 0}}).as(kBool).values<int64_t>(), ElementsAre(1, 0));
  const uint8_t sloppy_true = 7;
  EXPECT_EQ(read<float>({kBool, &sloppy_true, 1}), 1);
}

TEST(Arithmetic, WrapsIntegersAndKeepsComplexQuotientsInRange) {
  EXPECT_EQ(plus<int64_t>(INT64_MAX, 1), INT64_MIN);
  EXPECT_EQ(times<int64_t>(INT64_MIN, -1), INT64_MIN);
  EXPECT_EQ(over(Complex64(0x1p100F, 0x1p100F), Complex64(0x1p100F, -0x1p100F)), Complex64(0, 1));
  EXPECT_TRUE(std::isnan(larger(NAN, 1.F)) && std::isnan(larger(1.F, NAN)));
}

Status difference(Context& ctx, const Tensor& a, const Tensor& b, Tensor& out) {
  const auto formula = [](auto x, auto y) { return minus(x, y); };
  return map<kCommonReals>(ctx, result_type(a, b), out, formula, a, b);
}
constexpr Operator kDifference = make_operator<difference>("difference");

TEST(Map, BroadcastsAcrossDtypesLayoutsBlocksAndThreads) {
  constexpr Index kRows = 40;
  constexpr Index kColumns = 700;
  const Array a = Array::random(kInt8, {kRows, kColumns}, 1);
  const Array b = Array::random(kInt8, {kRows, 1}, 2);
  std::vector<float> expected = a.values<float>();
  const std::vector<float> subtracted = b.values<float>();
  for (Index i = 0; i < kRows * kColumns; ++i) expected[i] -= subtracted[i / kColumns];
  for (const ScalarType dtype : {kInt16, kInt64, kBFloat16, kFloat32}) {
    for (const test::DimOrder& order : {test::DimOrder{0, 1}, test::DimOrder{1, 0}}) {
      const Array out = Array::dynamic(dtype, {kRows + 1, kColumns}, order);
      ASSERT_TRUE(call(kDifference, {a.as(dtype), b, out}));
      EXPECT_EQ(out.values<float>(), expected) << name_of(dtype);
    }
  }
}

TEST(Map, NamesWhatItRefuses) {
  const Array three(kFloat32, {3});
  const Array one = Array::dynamic(kFloat32, {3});
  ASSERT_TRUE(call(kDifference, {Array(kFloat32, {1}), Array(kFloat32, {1}), one}));
  EXPECT_THAT(call(kDifference, {one, three, one}).message(), HasSubstr("[3] does not broadcast to [1]"));
  EXPECT_THAT(call(kDifference, {three, Array(kFloat32, {2}), three}).message(), HasSubstr("[3] and [2]"));
  EXPECT_THAT(call(kDifference, {three, three, Array(kInt32, {3})}).message(), HasSubstr("stored as int32"));
  EXPECT_THAT(call(kDifference, {three, Array(kComplex64, {3}), three}).message(), HasSubstr("complex64"));
  EXPECT_THAT(call(kDifference, {three, Array(kQInt8, {3}), three}).message(), HasSubstr("qint8"));
}

// Ignores strides, so it is only right on row-major tensors.
Status add_position(Context& ctx, const Tensor& x, Tensor& out) {
  WICK_TRY(out.resize(x.sizes(), ctx.error));
  for (Index i = 0; i < x.numel(); ++i) out.data<int64_t>()[i] = x.data<int64_t>()[i] + i;
  return Status::kOk;
}

TEST(Dense, HidesDimOrdersFromTheOperator) {
  const Operator op = DenseOperator<add_position>::named("add_position");
  const Array x = Array::of<int64_t>({2, 3}, {10, 20, 30, 40, 50, 60}).as(kInt64, {1, 0});
  const Array out = Array::dynamic(kInt64, {4, 4}, {1, 0});
  ASSERT_TRUE(call(op, {x, out}));
  EXPECT_THAT(out.values<int64_t>(), ElementsAre(10, 21, 32, 43, 54, 65));
  EXPECT_EQ(out.tensor().stride(0), 1);
  ASSERT_TRUE(call(op, {x, x}));
  EXPECT_EQ(x.values<int64_t>(), out.values<int64_t>());
}

TEST(Dims, StopsOnePastTheHighestRank) {
  Dims dims{1, 2};
  dims.insert(1, 7).remove(0);
  EXPECT_TRUE(same_shape(dims, Dims{7, 2}));
  for (int i = 0; i < 40; ++i) dims.push_back(1);
  EXPECT_EQ(dims.rank(), kMaxRank + 1);
}

}  // namespace
}  // namespace wick::ops
