// The points are placed once, and then serve every channel. Each point's pixels are copied as two pairs, which costs
// less than gathering them one by one.
#include "kernels/pixels/sample.h"

#include <algorithm>
#include <cstring>
#include <span>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pixels/sample.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::pixels::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

constexpr Index kMostPoints = Sampling::kMostPoints;

// Where the points lie along one axis.
struct Places {
  HWY_INLINE void set(const Sampling& sampling, Index pixels, Index first, Floats points) {
    const auto size = static_cast<float>(pixels);
    const bool aligns = sampling.aligns_corners;
    const Floats low = splat(sampling.keeps_inside ? 0 : -2);
    const Floats scaled = hn::Mul(hn::Add(points, splat(1)), splat(aligns ? size - 1 : size));
    const Floats free = hn::Mul(hn::Sub(scaled, splat(aligns ? 0 : 1)), splat(0.5F));
    const Floats at =
        at_most(hn::IfThenElse(hn::Gt(free, low), free, low), splat(sampling.keeps_inside ? size - 1 : size));
    const Floats whole = hn::Floor(at);
    const Floats nan_unless_finite = sampling.keeps_inside ? splat(0) : hn::Mul(points, splat(0));
    const hn::RebindToSigned<FloatTag> ints;
    hn::StoreU(hn::ConvertTo(ints, whole), ints, before + first);
    store(hn::Add(hn::Sub(at, whole), nan_unless_finite), share + first);
  }

  int32_t before[kMostPoints];  // The pixel.
  float share[kMostPoints];     // Of the next one.
};

HWY_INLINE Floats blend(Floats first, Floats second, Floats share) {
  return hn::Add(hn::Mul(first, hn::Sub(splat(1), share)), hn::Mul(second, share));
}

HWY_INLINE Floats blend_pairs(const float* pairs, Floats share) {
  Floats left;
  Floats right;
  hn::LoadInterleaved2(FloatTag(), pairs, left, right);
  return blend(left, right, share);
}

void sample(const Sampling& sampling) {
  const Index count = sampling.count;
  const Index height = sampling.height;
  const Index width = sampling.width;
  // The pixels of each point's two rows. The first holds the points themselves until they are placed.
  float pairs[2][2 * kMostPoints];
  std::copy_n(sampling.points, 2 * count, pairs[0]);
  for (float* row : pairs) std::fill(row + 2 * count, row + 2 * round_up(count, kLanes), 0.F);
  Places across;
  Places down;
  for (Index i = 0; i < count; i += kLanes) {
    Floats x;
    Floats y;
    hn::LoadInterleaved2(FloatTag(), pairs[0] + 2 * i, x, y);
    across.set(sampling, width, i, x);
    down.set(sampling, height, i, y);
  }
  const auto is_below = [](Index pixel, Index end) { return static_cast<size_t>(pixel) < static_cast<size_t>(end); };
  int32_t offsets[kMostPoints];
  int16_t edges[kMostPoints];  // The points that have a corner outside.
  size_t edge_count = 0;
  for (Index i = 0; i < count; ++i) {
    const bool is_inside = is_below(across.before[i], width - 1) && is_below(down.before[i], height - 1);
    offsets[i] = is_inside ? static_cast<int32_t>(down.before[i] * width + across.before[i]) : 0;
    if (!is_inside) edges[edge_count++] = static_cast<int16_t>(i);
  }

  for (Index channel = 0; channel < sampling.channels; ++channel) {
    const float* plane = sampling.planes + channel * height * width;
    for (Index i = 0; i < count; ++i) {
      std::memcpy(pairs[0] + 2 * i, plane + offsets[i], 2 * sizeof(float));
      std::memcpy(pairs[1] + 2 * i, plane + offsets[i] + width, 2 * sizeof(float));
    }
    for (const Index i : std::span(edges, edge_count)) {
      for (Index corner = 0; corner < 4; ++corner) {
        const Index y = down.before[i] + corner / 2;
        const Index x = across.before[i] + corner % 2;
        pairs[corner / 2][2 * i + corner % 2] = is_below(y, height) && is_below(x, width) ? plane[y * width + x] : 0;
      }
    }
    float* out = sampling.out + channel * sampling.out_stride;
    for (Index i = 0; i < count; i += kLanes) {
      const Floats right = load(across.share + i);
      store(blend(blend_pairs(pairs[0] + 2 * i, right), blend_pairs(pairs[1] + 2 * i, right), load(down.share + i)),
            out + i, count - i);
    }
  }
}

}  // namespace
}  // namespace wick::pixels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::pixels {

void sample(const Sampling& sampling) { WICK_DISPATCH(sample)(sampling); }

}  // namespace wick::pixels
#endif
