#include <cmath>
#include <limits>

#include "test/support/call.h"

namespace wick::test {
namespace {

using enum ScalarType;
using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Pointwise;
using Doubles = std::vector<double>;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
const DimOrder kChannelsLast = {0, 2, 3, 1};

Ints kept(const Array& boxes, const Array& scores, double threshold) {
  const Array out = Array::dynamic(kInt64, scores.sizes());
  EXPECT_TRUE(call("torchvision::nms.out", {boxes, scores, threshold, out}));
  return out.values<int64_t>();
}

TEST(Nms, OnlyABoxThatIsKeptSuppressesOthers) {
  // Neighbours share a third of their union.
  const Array boxes = Array::of<double>({4, 4}, {0, 0, 2, 1, 1, 0, 3, 1, 2, 0, 4, 1, 9, 9, 10, 10});
  const Array scores = Array::of<double>({4}, {0.9, 0.8, 0.7, 1});
  EXPECT_THAT(kept(boxes, scores, 0.3), ElementsAre(3, 0, 2));
  EXPECT_THAT(kept(boxes, scores, 1.0 / 3), ElementsAre(3, 0, 1, 2));
  EXPECT_THAT(kept(boxes, scores, -1), ElementsAre(3));
  EXPECT_THAT(kept(boxes.as(kFloat32, {1, 0}), scores.as(kFloat32), 0.3), ElementsAre(3, 0, 2));
}

TEST(Nms, TiesKeepTheirOrderAndNanComesFirst) {
  const Array points = Array::of<double>({4, 4}, Doubles(16, 1));  // Their overlap is 0 / 0.
  EXPECT_THAT(kept(points, Array::of<double>({4}, {1, 2, kNan, 2}), 0.5), ElementsAre(2, 1, 3, 0));
  EXPECT_THAT(kept(Array(kFloat32, {0, 4}), Array(kFloat32, {0}), 0.5), IsEmpty());
}

TEST(Nms, NamesWhatIsWrong) {
  const auto refused = [](const Array& boxes, const Array& scores, Index room = 3) {
    return refusal("torchvision::nms.out", {boxes, scores, 1.0, Array::dynamic(kInt64, {room})});
  };
  EXPECT_THAT(refused(Array(kFloat32, {3, 5}), Array(kFloat32, {3})), HasSubstr("[3, 5] and [3]"));
  EXPECT_THAT(refused(Array(kFloat32, {3, 4}), Array(kFloat64, {3})), HasSubstr("float32 and float64"));
  EXPECT_THAT(refused(Array(kInt32, {3, 4}), Array(kInt32, {3})), HasSubstr("the boxes cannot be int32"));
  EXPECT_THAT(refused(Array(kFloat32, {3, 4}), Array(kFloat32, {3}), 2), HasSubstr("[3]"));
}

struct Images {
  explicit Images(const Array& x) : sizes(x.sizes()), values(x.values<double>()) {}

  // Zeros surround each plane.
  double bilinear(Index plane, double y, double x) const {
    double sum = 0;
    for (Index row = 0; row < sizes[2]; ++row) {
      for (Index column = 0; column < sizes[3] && std::abs(y - row) < 1; ++column) {
        const double weight = (1 - std::abs(y - row)) * std::max(1 - std::abs(x - column), 0.0);
        sum += weight * values[(plane * sizes[2] + row) * sizes[3] + column];
      }
    }
    return sum;
  }

  Sizes sizes;
  Doubles values;
};

constexpr double kScale = 0.5;
constexpr Index kBinsDown = 3;
constexpr Index kBinsAcross = 2;

double mean_of_bin(const Images& images, const double* region, Index channel, Index bin, Index samples, bool aligned) {
  const auto places = [&](double low, double high, Index bins, Index nth, Index pixels) {
    const double size = (aligned ? (high - low) * kScale : std::max((high - low) * kScale, 1.0)) / bins;
    Doubles all(samples > 0 ? samples : static_cast<size_t>(std::max(std::ceil(size), 0.0)));
    for (size_t i = 0; i < all.size(); ++i) {
      const double at = low * kScale - (aligned ? 0.5 : 0) + size * (nth + (i + 0.5) / all.size());
      all[i] = at < -1 || at > pixels ? -1 : std::clamp(at, 0.0, pixels - 1.0);
    }
    return all;
  };
  const Doubles ys = places(region[2], region[4], kBinsDown, bin / kBinsAcross, images.sizes[2]);
  const Doubles xs = places(region[1], region[3], kBinsAcross, bin % kBinsAcross, images.sizes[3]);
  const Index plane = static_cast<Index>(region[0]) * images.sizes[1] + channel;
  double mean = 0;
  for (const double y : ys) {
    for (const double x : xs) mean += images.bilinear(plane, y, x) / (ys.size() * xs.size());
  }
  return mean;
}

TEST(RoiAlign, AveragesBilinearSamples) {
  // Regions of every kind: within the image, across its edges, outside it, tiny, and inside out.
  constexpr Index kRegions = 40;
  Doubles corners = Array::random(kFloat64, {kRegions, 5}, 1).values<double>();
  for (size_t i = 0; i < corners.size(); ++i) corners[i] = i % 5 == 0 ? i % 2 : corners[i] * (i % 7 + 1) * 3 + 7;
  const Array regions = Array::of({kRegions, 5}, corners).as(kFloat16);
  corners = regions.values<double>();
  const Array x = Array::random(kFloat16, {2, 3, 6, 9}, 2);
  const Images images(x);
  for (const bool aligned : {false, true}) {
    for (const Index samples : {-1, 1, 5}) {
      Doubles expected;
      for (Index i = 0, bins = kBinsDown * kBinsAcross; i < kRegions * 3 * bins; ++i) {
        expected.push_back(mean_of_bin(images, &corners[i / bins / 3 * 5], i / bins % 3, i % bins, samples, aligned));
      }
      for (const auto& [dtype, tolerance] : {std::pair{kFloat64, 1e-12}, {kFloat32, 1e-5}, {kFloat16, 1e-3}}) {
        const Array out = Array::dynamic(dtype, {kRegions + 1, 3, kBinsDown, kBinsAcross});
        ASSERT_TRUE(
            call("torchvision::roi_align.out", {x.as(dtype, aligned ? kChannelsLast : DimOrder()), regions.as(dtype),
                                                kScale, kBinsDown, kBinsAcross, samples, aligned, out}));
        EXPECT_THAT(out.values<double>(), Pointwise(DoubleNear(tolerance), expected)) << samples << " " << aligned;
      }
    }
  }
}

TEST(RoiAlign, TakesNoRegionsAndNamesBadOnes) {
  const Array out = Array::dynamic(kFloat64, {1, 1, 2, 2});
  const auto refused = [&](const Doubles& region, Index width = 5) {
    const Array regions = Array::of({std::ssize(region) / width, width}, region);
    return refusal("torchvision::roi_align.out", {Array(kFloat64, {2, 1, 4, 4}), regions, 1.0, 2, 2, 0, false, out});
  };
  EXPECT_EQ(refused({}), "");
  EXPECT_THAT(out.sizes(), ElementsAre(0, 1, 2, 2));
  EXPECT_THAT(refused({0, 0, 1, 1}, 4), HasSubstr("the regions [n, 5]"));
  for (const double image : {2.0, -1.0, kNan, 1e30})
    EXPECT_THAT(refused({image, 0, 0, 1, 1}), HasSubstr("but there are 2"));
  for (const double right : {kNan, 1e30})
    EXPECT_THAT(refused({0, 0, 0, right, 1}), HasSubstr("region 0 is not finite, or"));
}

struct Deformable {
  static constexpr Index kBatch = 2;
  static constexpr Index kTaps = 6;

  // The window is 3 by 2. Down and across, the strides are 2 and 1, the paddings 1 and 2, and the dilations 1 and 3.
  Deformable(Index channels, Index filters, Index groups, Index offset_groups, bool masked)
      : x(Array::random(kFloat16, {kBatch, channels, 7, 8}, 1)),
        weight(Array::random(kFloat16, {filters, channels / groups, 3, 2}, 2)),
        offsets(Array::random(kFloat16, {kBatch, offset_groups * 2 * kTaps, 4, 9}, 3)),
        mask(Array::random(kFloat16, masked ? Sizes{kBatch, offset_groups * kTaps, 4, 9} : Sizes{kBatch, 1}, 4)),
        bias(Array::random(kFloat16, {filters}, 5)),
        groups(groups),
        offset_groups(offset_groups),
        masked(masked) {}

  std::vector<Argument> arguments(const Array& out) const {
    const ScalarType dtype = out.tensor().dtype();
    return {x.as(dtype, masked ? kChannelsLast : DimOrder()),
            weight.as(dtype),
            offsets.as(dtype),
            mask.as(dtype),
            bias.as(dtype),
            2,
            1,
            1,
            2,
            1,
            3,
            groups,
            offset_groups,
            masked,
            out};
  }

  Doubles expected() const {
    const Images images(x);
    const Doubles weights = weight.values<double>(), moves = offsets.values<double>();
    const Doubles factors = mask.values<double>(), biases = bias.values<double>();
    const Index channels = images.sizes[1], filters = std::ssize(biases), each = channels / groups, places = 4 * 9;
    Doubles out(kBatch * filters * places);
    for (Index i = 0; i < std::ssize(out); ++i) {
      const Index image = i / places / filters, filter = i / places % filters, place = i % places;
      out[i] = biases[filter];
      for (Index k = 0; k < each * kTaps; ++k) {
        const Index channel = filter / (filters / groups) * each + k / kTaps, tap = k % kTaps;
        const Index map = (image * offset_groups + channel / (channels / offset_groups)) * kTaps + tap;
        const Index row = place / 9 * 2 - 1 + tap / 2, column = place % 9 - 2 + tap % 2 * 3;
        const double sample = images.bilinear(image * channels + channel, row + moves[2 * map * places + place],
                                              column + moves[(2 * map + 1) * places + place]);
        out[i] += weights[filter * each * kTaps + k] * sample * (masked ? factors[map * places + place] : 1);
      }
    }
    return out;
  }

  Array x, weight, offsets, mask, bias;
  Index groups, offset_groups;
  bool masked;
};

TEST(DeformConv2d, ConvolvesMovedSamples) {
  // The last two have more channels than a block of the product, and groups of the two kinds that do not line up.
  for (const Deformable& layer : {Deformable(1, 1, 1, 1, false), Deformable(4, 4, 4, 2, true),
                                  Deformable(24, 2, 2, 3, true), Deformable(14, 3, 1, 7, false)}) {
    const Doubles expected = layer.expected();
    for (const auto& [dtype, tolerance] : {std::pair{kFloat64, 1e-12}, {kFloat32, 1e-5}, {kFloat16, 4e-3}}) {
      const Array out = Array::dynamic(dtype, {3, layer.bias.sizes()[0], 4, 9});
      ASSERT_TRUE(call("torchvision::deform_conv2d.out", layer.arguments(out)));
      EXPECT_THAT(out.values<double>(), Pointwise(DoubleNear(tolerance), expected));
    }
  }
}

TEST(DeformConv2d, WildOffsetsReadNothing) {
  const Array out(kFloat64, {1, 1, 1, 3});
  const Array ones = Array::of<double>({1, 1, 1, 3}, {1, 1, 1});
  const Array offsets = Array::of<double>({1, 2, 1, 3}, {1e30, 0, kNan, 0, -INFINITY, 0});
  ASSERT_TRUE(call("torchvision::deform_conv2d.out", {ones, Array::of<double>({1, 1, 1, 1}, {1}), offsets, ones,
                                                      Array::of<double>({1}, {5}), 1, 1, 0, 0, 1, 1, 1, 1, true, out}));
  EXPECT_THAT(out.values<double>(), ElementsAre(5, 5, ::testing::IsNan()));
}

TEST(DeformConv2d, NamesWhatDoesNotFit) {
  const auto with = [](size_t position, const Argument& changed) {
    std::vector<Argument> arguments = Deformable(4, 2, 2, 1, true).arguments(Array(kFloat32, {2, 2, 4, 9}));
    arguments[position] = changed;
    return refusal("torchvision::deform_conv2d.out", arguments);
  };
  EXPECT_THAT(with(0, Array(kFloat32, {4, 7, 8})), HasSubstr("must have 4 dimensions"));
  EXPECT_THAT(with(1, Array(kFloat64, {2, 2, 3, 2})), HasSubstr("float32 and float64"));
  EXPECT_THAT(with(2, Array(kFloat32, {2, 12, 4, 8})), HasSubstr("the offsets must have the shape [2, 12, 4, 9]"));
  EXPECT_THAT(with(3, Array(kFloat32, {2, 1})), HasSubstr("the mask must have the shape [2, 6, 4, 9]"));
  EXPECT_THAT(with(4, Array(kFloat32, {3})), HasSubstr("bias [3]"));
  EXPECT_THAT(with(5, 0), HasSubstr("stride 0"));
  EXPECT_THAT(with(9, 9), HasSubstr("a window of 19 does not fit"));
  EXPECT_THAT(with(11, 0), HasSubstr("in 0 groups"));
  EXPECT_THAT(with(12, 3), HasSubstr("4 channels cannot have 3 groups of offsets"));
}

}  // namespace
}  // namespace wick::test
