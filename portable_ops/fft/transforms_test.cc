// Shapes, dimensions, layouts, dtypes and refusals. kernels/fft tests the arithmetic at each length.
#include <numbers>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ops::Complex128;
using ::testing::HasSubstr;
using Numbers = std::vector<Complex128>;

constexpr char kR2c[] = "aten::_fft_r2c.out";
constexpr char kC2r[] = "aten::_fft_c2r.out";
constexpr char kC2c[] = "aten::_fft_c2c.out";

// The definition, along one dimension after the other.
Array naive(const Array& x, const Ints& dims, int normalization, bool forward) {
  Numbers values = x.values<Complex128>();
  for (const int64_t listed : dims) {
    const int dim = static_cast<int>(listed < 0 ? listed + x.tensor().rank() : listed);
    const Index length = x.tensor().size(dim);
    const Index stride = View(kFloat32, nullptr, x.tensor().sizes()).stride(dim);
    Numbers sums(values.size());
    for (Index i = 0; i < std::ssize(values); ++i) {
      const Index k = i / stride % length;
      for (Index j = 0; j < length; ++j) {
        const double angle = (forward ? -2 : 2) * std::numbers::pi * (j * k) / length;
        sums[i] += values[i + (j - k) * stride] * std::polar(std::pow(length, -0.5 * normalization), angle);
      }
    }
    values = sums;
  }
  return Array::of(x.sizes(), values);
}

// Compares `actual` with the part of `expected` that has its shape.
void expect_near(const Array& actual, const Array& expected, double tolerance) {
  const Numbers got = actual.values<Complex128>();
  const Numbers wanted = expected.values<Complex128>();
  for (Index i = 0; i < std::ssize(got); ++i) {
    Index position = 0;
    for (Index d = actual.tensor().rank() - 1, rest = i; d >= 0; rest /= actual.sizes()[d--]) {
      position += rest % actual.sizes()[d] * expected.tensor().stride(static_cast<int>(d));
    }
    ASSERT_LE(std::abs(got[i] - wanted[position]), tolerance) << "at " << i;
  }
}

TEST(Fft, FollowsTheDefinitionInAnyDimensionsLayoutAndPrecision) {
  const Sizes sizes = {3, 6, 7};
  const std::vector<DimOrder> orders = {{0, 1, 2}, {2, 0, 1}, {1, 2, 0}, {0, 2, 1}};
  const struct {
    ScalarType real, complex;
    double tolerance;
  } precisions[] = {{kFloat32, kComplex64, 2e-5}, {kFloat64, kComplex128, 1e-12}, {kFloat16, kComplex32, 0.05}};
  uint32_t seed = 0;
  for (const Ints& dims : {Ints{-1}, Ints{0}, Ints{1}, Ints{1, 2}, Ints{2, -3}, Ints{2, 0, 1}}) {
    for (const auto& [real, complex, tolerance] : precisions) {
      SCOPED_TRACE(::testing::PrintToString(dims) + name_of(real));
      const auto order = [&] { return orders[++seed % 7 % orders.size()]; };
      const int normalization = static_cast<int>(seed / 7 % 3);
      const Array z = Array::random(complex, sizes, seed).as(complex, order());
      const Array full(complex, sizes, order());
      for (const bool forward : {true, false}) {
        ASSERT_TRUE(call(kC2c, {z, dims, normalization, forward, full}));
        expect_near(full, naive(z, dims, normalization, forward), tolerance);
      }

      const Array x = Array::random(real, sizes, seed).as(real, order());
      ASSERT_TRUE(call(kR2c, {x, dims, normalization, false, full}));
      expect_near(full, naive(x, dims, normalization, true), tolerance);

      const Array half = Array::dynamic(complex, {4, 8, 8}, order());
      ASSERT_TRUE(call(kR2c, {x, dims, normalization, true, half}));
      const int64_t last = (dims.back() + 3) % 3;
      ASSERT_EQ(half.sizes()[last], sizes[last] / 2 + 1);
      expect_near(half, naive(x, dims, normalization, true), tolerance);

      const Array back = Array::dynamic(real, {5, 70, 9}, order());
      ASSERT_TRUE(call(kC2r, {half.as(complex, order()), dims, 2 - normalization, sizes[last], back}));
      ASSERT_EQ(back.sizes(), sizes);
      expect_near(back, x.as(kComplex128), tolerance);
    }
  }
}

TEST(Fft, ReservesForAPrimeBelowTheBound) {
  const Array z = Array::dynamic(kComplex64, {256});
  Diagnostic error;
  ASSERT_EQ(z.tensor().resize(Sizes{251}, error), Status::kOk);
  std::fill_n(z.tensor().data<ops::Complex64>(), 251, 1.0F);
  const Array out = Array::dynamic(kFloat32, {256});
  ASSERT_TRUE(call(kC2r, {z, Ints{0}, 2, 251, out}));
  std::vector<float> impulse(251);
  impulse[0] = 1;
  EXPECT_THAT(out.values<float>(), ::testing::Pointwise(::testing::FloatNear(1e-6F), impulse));
}

TEST(Fft, CopiesWithNoDimensionsAndTakesAnEmptyBatch) {
  const Array z = Array::random(kComplex64, {2, 3}, 1);
  const Array out(kComplex64, {2, 3});
  ASSERT_TRUE(call(kC2c, {z, Ints{}, 0, true, out}));
  EXPECT_EQ(out.values<Complex128>(), z.values<Complex128>());
  EXPECT_TRUE(call(kR2c, {Array(kFloat32, {0, 4}), Ints{1}, 0, true, Array(kComplex64, {0, 3})}));
}

TEST(Fft, NamesWhatItRefuses) {
  const Array x(kFloat32, {2, 4});
  const Array z(kComplex64, {2, 3});
  EXPECT_THAT(refusal(kR2c, {z, Ints{1}, 0, true, z}), HasSubstr("input cannot be complex64"));
  EXPECT_THAT(refusal(kR2c, {x.as(kFloat64), Ints{1}, 0, true, z}), HasSubstr("float64 into complex64"));
  EXPECT_THAT(refusal(kR2c, {x, Ints{1}, 3, true, z}), HasSubstr("normalization is 3"));
  EXPECT_THAT(refusal(kR2c, {x, Ints{2}, 0, true, z}), HasSubstr("dimension 2 is out of range"));
  EXPECT_THAT(refusal(kR2c, {x, Ints{1, -1}, 0, true, z}), HasSubstr("occurs twice"));
  EXPECT_THAT(refusal(kR2c, {x, Ints{}, 0, true, z}), HasSubstr("cannot transform dimensions []"));
  EXPECT_THAT(refusal(kR2c, {Array(kFloat32, {}), Ints{0}, 0, true, z}), HasSubstr("of shape []"));
  EXPECT_THAT(refusal(kR2c, {Array(kFloat32, {2, 0}), Ints{1}, 0, true, z}), HasSubstr("has no points"));
  EXPECT_THAT(refusal(kR2c, {x, Ints{1}, 0, false, z}), HasSubstr("shape [2, 4]"));
  EXPECT_THAT(refusal(kC2r, {z, Ints{1}, 0, 6, x}), HasSubstr("6 samples from 3 bins"));
  EXPECT_THAT(refusal(kC2r, {z, Ints{1}, 0, 0, x}), HasSubstr("0 samples"));
}

TEST(Stft, IsTheTransformOfEachWindowedFrame) {
  const Array signal = Array::random(ScalarType::kFloat32, {2, 23}, 1);
  const Array window = Array::random(ScalarType::kFloat32, {7}, 2);
  std::vector<float> windowed(56);
  for (int i = 0; i < 2 * 4 * 7; ++i)
    windowed[i] = signal.values<float>()[i / 28 * 23 + i / 7 % 4 * 5 + i % 7] * window.values<float>()[i % 7];
  const Array wanted(ScalarType::kComplex64, {2, 4, 4});
  ASSERT_TRUE(call("aten::_fft_r2c.out", {Array::of<float>({2, 4, 7}, windowed), Ints{2}, 1, true, wanted}));

  const Array spectra = Array::dynamic(ScalarType::kComplex64, {2, 9, 4});
  const Array powers(ScalarType::kFloat32, {2, 4, 4});
  ASSERT_TRUE(call("wick_signal::stft_v1.out", {signal, window, 5, 1, 0, spectra}));
  ASSERT_TRUE(call("wick_signal::stft_v1.out", {signal, window, 5, 1, 2, powers}));
  EXPECT_EQ(spectra.values<ops::Complex64>(), wanted.values<ops::Complex64>());
  for (int i = 0; i < 32; ++i)
    EXPECT_NEAR(powers.values<float>()[i], std::norm(wanted.values<ops::Complex64>()[i]), 1e-5);
  EXPECT_THAT(refusal("wick_signal::stft_v1.out", {signal, window, 0, 1, 2, powers}),
              ::testing::HasSubstr("a hop of 0"));
}

}  // namespace
}  // namespace wick::test
