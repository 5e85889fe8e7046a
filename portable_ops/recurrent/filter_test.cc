#include <cmath>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Pointwise;
using Doubles = std::vector<double>;

constexpr const char* kFilter = "wick_recurrent::filter_v1.out";

Doubles filtered(const Array& x, const Array& feedforward, const Array& feedback) {
  const Array out = Array::dynamic(x.tensor().dtype(), {4, 4, 5000});
  EXPECT_TRUE(call(kFilter, {x, feedforward, feedback, out}));
  EXPECT_EQ(out.sizes(), x.sizes());
  return out.values<double>();
}

TEST(Filter, GivesEachChannelItsOwnResponse) {
  const Array impulses = Array::of<float>({1, 2, 5}, {1, 0, 0, 0, 0, 0, 1, 0, 0, 0});
  const Array feedforward = Array::of<float>({2, 2}, {1, 0, 4, 8});
  EXPECT_THAT(filtered(impulses, feedforward, Array::of<float>({2, 2}, {-1, -1, 0.5, 0})),
              ElementsAre(1, 1, 2, 3, 5, 0, 4, 6, -3, 1.5));
  EXPECT_THAT(filtered(impulses, feedforward, Array(kFloat32, {2, 0})), ElementsAre(1, 0, 0, 0, 0, 0, 4, 8, 0, 0));
}

TEST(Filter, IsUndoneByItsInverseAtAnyLength) {
  const Array zeros = Array::of<double>({2, 4}, {1, 0.3, -0.2, 0.1, 1, -0.5, 0.25, 0});
  const Array as_poles = Array::of<double>({2, 3}, {0.3, -0.2, 0.1, -0.5, 0.25, 0});
  for (const Index length : {0, 1, 2, 3, 4, 5000}) {
    for (const auto& [dtype, tolerance] : {std::pair{kFloat32, 1e-5}, {kFloat64, 1e-14}}) {
      const Array x = Array::random(dtype, {3, 2, length}, 1).as(dtype, {2, 0, 1});
      const Array coloured = Array::of(x.sizes(), filtered(x, zeros.as(dtype, {1, 0}), Array(dtype, {2, 0}))).as(dtype);
      EXPECT_THAT(filtered(coloured, Array::of<double>({2, 1}, {1, 1}).as(dtype), as_poles.as(dtype, {1, 0})),
                  Pointwise(DoubleNear(tolerance), x.values<double>()));
    }
  }
}

TEST(Filter, NamesWhatDoesNotFit) {
  const auto refused = [](const Array& x, const Array& coefficients) {
    return refusal(kFilter, {x, coefficients, coefficients, x.as(x.tensor().dtype())});
  };
  EXPECT_THAT(refused(Array(kFloat32, {2, 5}), Array(kFloat32, {2, 3})), HasSubstr("[batch, channels, time]"));
  EXPECT_THAT(refused(Array(kFloat32, {1, 2, 5}), Array(kFloat32, {1, 3})), HasSubstr("each of 2 channels"));
  EXPECT_THAT(refused(Array(kFloat32, {1, 2, 5}), Array(kFloat64, {2, 3})), HasSubstr("float32 and float64"));
  EXPECT_THAT(refused(Array(kInt32, {1, 2, 5}), Array(kInt32, {2, 3})), HasSubstr("int32"));
}

}  // namespace
}  // namespace wick::test
