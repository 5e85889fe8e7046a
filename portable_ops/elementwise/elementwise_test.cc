// The corners in which PyTorch differs from the obvious formula. The conformance cases cover ordinary values.
#include <cmath>
#include <limits>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsNan;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <class T = double>
Array list(ScalarType dtype, const std::vector<T>& values) {
  return Array::of<T>({std::ssize(values)}, values).as(dtype);
}

template <class T = double>
std::vector<T> run(const std::string& name, ScalarType result, std::vector<Argument> arguments) {
  const Array out = Array::dynamic(result, {64});
  arguments.emplace_back(out);
  EXPECT_TRUE(call("aten::" + name, arguments)) << name;
  return out.values<T>();
}

TEST(Arithmetic, RoundsANumberTo16BitsForSumsButNotForProducts) {
  EXPECT_THAT(run("add.Scalar_out", kFloat16, {list(kFloat16, {-2048}), 2049, 1}), ElementsAre(0));
  EXPECT_THAT(run("mul.Scalar_out", kFloat16, {list(kFloat16, {0.125}), 131072}), ElementsAre(16384));
  EXPECT_THAT(run("div.Scalar_out", kFloat16, {list(kFloat16, {16384}), 131072}), ElementsAre(0.125));
}

TEST(Arithmetic, WrapsAndWorksInPlace) {
  EXPECT_THAT(run("rsub.Scalar_out", kUInt8, {list(kUInt8, {1, 200}), 5, 2}), ElementsAre(3, 117));
  EXPECT_THAT(run<int64_t>("abs.out", kInt64, {list<int64_t>(kInt64, {INT64_MIN, 1 - INT64_MAX})}),
              ElementsAre(INT64_MIN, INT64_MAX - 1));
  const Array self = list(kFloat32, {1, 2});
  ASSERT_TRUE(call("aten::add_.Tensor", {self, self, 3}));
  EXPECT_THAT(self.values<float>(), ElementsAre(4, 8));
  const Array flags = list(kBool, {0, 1});
  EXPECT_THAT(refusal("aten::sub.out", {flags, flags, 1, flags}), HasSubstr("bool"));
}

TEST(Division, QuotientAndRemainderRebuildTheDividend) {
  const std::vector<double> dividends = {-7, -6, -1, 0, 1, 6, 7};
  for (const ScalarType dtype : {kInt8, kInt64, kFloat32}) {
    for (const int divisor : {-3, -1, 2}) {
      const Array a = list(dtype, dividends);
      const auto floored = run("div.Scalar_mode_out", dtype, {a, divisor, "floor"});
      const auto truncated = run("div.Scalar_mode_out", dtype, {a, divisor, "trunc"});
      const auto remainders = run("remainder.Scalar_out", dtype, {a, divisor});
      const auto fmods = run("fmod.Scalar_out", dtype, {a, divisor});
      for (size_t i = 0; i < dividends.size(); ++i) {
        EXPECT_EQ(floored[i], std::floor(dividends[i] / divisor));
        EXPECT_EQ(truncated[i], std::trunc(dividends[i] / divisor));
        EXPECT_EQ(floored[i] * divisor + remainders[i], dividends[i]);
        EXPECT_EQ(truncated[i] * divisor + fmods[i], dividends[i]);
      }
    }
  }
}

TEST(Division, Corners) {
  const Array lowest = list<int64_t>(kInt64, {INT64_MIN});
  EXPECT_THAT(run<int64_t>("floor_divide.Scalar_out", kInt64, {lowest, -1}), ElementsAre(INT64_MIN));
  EXPECT_THAT(run("remainder.Scalar_out", kInt64, {lowest, -1}), ElementsAre(0));
  EXPECT_THAT(run("floor_divide.out", kFloat64, {list(kFloat64, {1, -1, 1}), list(kFloat64, {0.1, kInfinity, 0})}),
              ElementsAre(9, -1, kInfinity));
  EXPECT_THAT(run("lcm.out", kInt32, {list(kInt32, {-4, 0, 0}), list(kInt32, {6, 5, 0})}), ElementsAre(12, 0, 0));
}

TEST(Division, RefusesAnIntegerZeroBeforeItWrites) {
  const Array out = list(kInt8, {9, 9});
  EXPECT_THAT(refusal("aten::fmod.Tensor_out", {out, list(kInt8, {2, 0}), out}), HasSubstr("division by zero"));
  EXPECT_THAT(refusal("aten::remainder.Scalar_out", {out, 256, out}), HasSubstr("division by zero"));
  EXPECT_THAT(out.values<double>(), ElementsAre(9, 9));
}

TEST(Pow, TakesPyTorchsShortcuts) {
  EXPECT_THAT(run("pow.Tensor_Scalar_out", kFloat32, {list(kFloat32, {-kInfinity, 4}), 0.5}), ElementsAre(IsNan(), 2));
  EXPECT_THAT(run("pow.Tensor_Scalar_out", kFloat16, {list(kFloat16, {-kInfinity}), 0.5}), ElementsAre(kInfinity));
  EXPECT_THAT(run("pow.Tensor_Scalar_out", kComplex64, {list(kComplex64, {0}), 0}), ElementsAre(1));
  const Array bases = list(kInt32, {-1, 1, 2, 3});
  EXPECT_THAT(run("pow.Tensor_Tensor_out", kInt32, {bases, list(kInt32, {-3, -3, -3, 5})}), ElementsAre(-1, 1, 0, 243));
  EXPECT_THAT(refusal("aten::pow.Tensor_Scalar_out", {bases, -1, bases}), HasSubstr("negative power -1"));
}

TEST(Bitwise, ShiftsPastTheWidthLeaveOnlyTheSign) {
  const Array counts = list(kInt8, {1, 7, 8, 64, -1});
  EXPECT_THAT(run("bitwise_left_shift.Tensor_out", kInt8, {list(kInt8, {1}), counts}), ElementsAre(2, -128, 0, 0, 0));
  EXPECT_THAT(run("bitwise_right_shift.Scalar_Tensor_out", kInt8, {-8, counts}), ElementsAre(-4, -1, -1, -1, -1));
  EXPECT_THAT(run("bitwise_not.out", kBool, {list(kBool, {0, 1})}), ElementsAre(1, 0));
  EXPECT_THAT(run("logical_not.out", kBool, {list(kFloat32, {0, 0.5, kNan})}), ElementsAre(1, 0, 0));
}

TEST(Selection, NanAndBoundsOutOfRange) {
  const Array a = list(kFloat32, {kNan, 1, 5});
  const Array b = list(kFloat32, {2, kNan, 3});
  EXPECT_THAT(run("maximum.out", kFloat32, {a, b}), ElementsAre(IsNan(), IsNan(), 5));
  EXPECT_THAT(run("fmin.out", kFloat32, {a, b}), ElementsAre(2, 1, 3));
  EXPECT_THAT(run("clamp.out", kFloat32, {a, 4, 2}), ElementsAre(IsNan(), 2, 2));
  const Array bytes = list(kUInt8, {0, 200});
  EXPECT_THAT(run("clamp.out", kUInt8, {bytes, -1, 300}), ElementsAre(0, 200));
  EXPECT_THAT(run("hardtanh.out", kUInt8, {bytes, 1.5, 6.5}), ElementsAre(1, 6));
  EXPECT_THAT(refusal("aten::clamp.out", {bytes, 300, kNone, bytes}), HasSubstr("min is 300"));
  EXPECT_THAT(refusal("aten::masked_fill.Scalar_out", {bytes, list(kBool, {1}), 300, bytes}), HasSubstr("300"));
}

TEST(Allclose, IsRelativeToTheSecondOperand) {
  const auto allclose = [](double a, double b, bool equal_nan) {
    const Array out(kBool, {});
    EXPECT_TRUE(
        call("aten::allclose.out", {list(kFloat32, {a}), list(kFloat32, {b}), 0.5, 0.0, equal_nan, false, out}));
    return out.values<int64_t>()[0] == 1;
  };
  EXPECT_TRUE(allclose(1, 2, false));
  EXPECT_FALSE(allclose(2, 1, false));
  EXPECT_FALSE(allclose(1, kInfinity, false));
  EXPECT_FALSE(allclose(kNan, kNan, false));
  EXPECT_TRUE(allclose(kNan, kNan, true));
}

TEST(Floats, StepAndRoundInTheirOwnFormat) {
  EXPECT_THAT(
      run("nextafter.out", kFloat16, {list(kFloat16, {1, -1, 0, 65504}), list(kFloat16, {2, 2, -1, kInfinity})}),
      ElementsAre(1 + 0x1p-10, -1 + 0x1p-11, -0x1p-24, kInfinity));
  EXPECT_THAT(run("ldexp.out", kFloat32, {list(kFloat32, {0x1p-100}), list(kInt64, {200})}), ElementsAre(0x1p100));
  EXPECT_THAT(run("round.decimals_out", kFloat32, {list(kFloat32, {25, 35}), -1}), ElementsAre(20, 40));
}

TEST(Erfinv, InvertsErfFromZeroToTheLastFloatBeforeOne) {
  for (const auto& [dtype, precision] : {std::pair(kFloat32, 0x1p-24), std::pair(kFloat64, 0x1p-53)}) {
    for (double small = precision; small < 1; small *= 2) {
      const auto x = run("erfinv.out", dtype, {list(dtype, {-small, 1 - small})});
      EXPECT_NEAR(std::erf(x[0]) / -small, 1, 8 * precision);
      EXPECT_NEAR(std::erfc(x[1]) / small, 1, 8 * precision * (1 + x[1] * x[1]));
    }
  }
}

TEST(Complex, KeepsSmallValuesAndBranchCuts) {
  using ops::Complex128;
  const Array tiny = list<Complex128>(kComplex128, {{1e-20, -1e-20}});
  for (const char* name : {"log1p.out", "expm1.out"}) {
    EXPECT_LT(std::abs(run<Complex128>(name, kComplex128, {tiny})[0] - Complex128(1e-20, -1e-20)), 1e-35) << name;
  }
  const Array cut = list<Complex128>(kComplex128, {{-4, 0.}, {-4, -0.}});
  EXPECT_THAT(run<Complex128>("sqrt.out", kComplex128, {cut}), ElementsAre(Complex128(0, 2), Complex128(0, -2)));
  EXPECT_THAT(run("angle.out", kFloat64, {cut}), ElementsAre(DoubleNear(M_PI, 1e-15), DoubleNear(-M_PI, 1e-15)));
}

}  // namespace
}  // namespace wick::test
