// Writes the windows of a convolution as panels. A row has the pixels that one tap of one channel meets, and a column
// is a position.
#if defined(WICK_GEMM_WINDOWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_GEMM_WINDOWS_INL_H
#undef WICK_GEMM_WINDOWS_INL_H
#else
#define WICK_GEMM_WINDOWS_INL_H
#endif

#include <algorithm>
#include <array>

#include "kernels/gemm/convolution.h"
#include "kernels/gemm/copy-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

// Counts through a box in row-major order.
struct Odometer {
  Odometer(const Convolution& conv, Index Convolution::Axis::*size, Index number) {
    for (int d = 2; d >= 0; --d) {
      sizes[d] = conv.axes[d].*size;
      at[d] = number % sizes[d];
      number /= sizes[d];
    }
    laps = number;
  }

  HWY_INLINE void advance() {
    WICK_UNROLLED for (int d = 2; d >= 0; --d) {
      if (++at[d] < sizes[d]) return;
      at[d] = 0;
    }
    ++laps;
  }

  std::array<Index, 3> sizes;
  std::array<Index, 3> at;
  Index laps;
};

// The windows at one vector's worth of positions.
class WindowLanes {
 public:
  // Offsets wrap around, and are right wherever a pixel is inside the image.
  using Tag = hn::RebindToUnsigned<FloatTag>;

  // Moves `position` on.
  WindowLanes(const Convolution& conv, Odometer& position) : axes_(conv.axes), pixels_(conv.pixels()) {
    for (Index lane = 0; lane < kLanes; ++lane, position.advance()) {
      uint32_t offset = 0;
      WICK_UNROLLED for (int d = 0; d < 3; ++d) {
        corners_[d][lane] = static_cast<uint32_t>(position.at[d] * axes_[d].stride - axes_[d].padding);
        offset = offset * static_cast<uint32_t>(axes_[d].pixels) + corners_[d][lane];
      }
      offsets_[lane] = offset;
    }
    const auto step = static_cast<uint32_t>(axes_[2].stride);
    const auto evenly = hn::MulAdd(hn::Iota(Tag(), 0), hn::Set(Tag(), step), hn::Set(Tag(), offsets_[0]));
    step_ = step <= 2 && hn::AllTrue(Tag(), hn::Eq(hn::LoadU(Tag(), offsets_), evenly)) ? axes_[2].stride : 0;
  }

  // Writes what one tap meets in each of `channels` planes.
  HWY_INLINE void copy(const Odometer& tap, const float* plane, Index channels, float* to, Index to_step) const {
    auto inside = hn::FirstN(Tag(), kLanes);
    uint32_t shift = 0;
    WICK_UNROLLED for (int d = 0; d < 3; ++d) {
      const auto along = static_cast<uint32_t>(tap.at[d] * axes_[d].dilation);
      const auto size = static_cast<uint32_t>(axes_[d].pixels);
      inside =
          hn::And(inside, hn::Lt(hn::Add(hn::LoadU(Tag(), corners_[d]), hn::Set(Tag(), along)), hn::Set(Tag(), size)));
      shift = shift * size + along;
    }
    const auto write = [&](auto read) HWY_ATTR {
      for (; channels > 0; --channels, plane += pixels_, to += to_step) {
        store(hn::IfThenElseZero(hn::RebindMask(FloatTag(), inside), read()), to);
      }
    };
    const uint32_t first = offsets_[0] + shift;
    if (step_ == 0 || int64_t{first} + (kLanes - 1) * step_ >= pixels_) {
      const auto offsets = hn::IfThenElseZero(inside, hn::Add(hn::LoadU(Tag(), offsets_), hn::Set(Tag(), shift)));
      const auto indices = hn::BitCast(hn::RebindToSigned<FloatTag>(), offsets);
      return write([&]() HWY_ATTR { return hn::GatherIndex(FloatTag(), plane, indices); });
    }
    // Channels are too far apart for the hardware to foresee.
    write([&]() HWY_ATTR {
      __builtin_prefetch(plane + first + 2 * kLineFloats);
      return step_ == 1 ? load(plane + first) : load_every_other(plane + first);
    });
  }

 private:
  const std::array<Convolution::Axis, 3>& axes_;
  Index pixels_;
  Index step_;                   // Between neighbouring lanes' pixels, or 0 if they must be gathered.
  uint32_t corners_[3][kLanes];  // The coordinates of each window's first tap.
  uint32_t offsets_[kLanes];
};

inline void write_windows(const Convolution& conv, const float* planes, const Block& block, float* panels) {
  const Index taps = conv.taps();
  const Index pixels = conv.pixels();
  const Index all_meet = block.rows / taps;  // The number of channels that every tap of the block has.
  const Index with_one_more = block.rows % taps;
  const Odometer first_tap(conv, &Convolution::Axis::taps, block.first_row);
  Odometer position(conv, &Convolution::Axis::positions, block.first_column);
  for (Index column = 0; column < round_up(block.columns, kLanes); column += kLanes) {
    const WindowLanes windows(conv, position);
    float* to = panels + column / kPanelWidth * kPanelWidth * block.rows + column % kPanelWidth;
    Odometer tap = first_tap;
    for (Index row = 0; row < std::min(taps, block.rows); ++row, tap.advance()) {
      windows.copy(tap, planes + tap.laps * pixels, all_meet + (row < with_one_more ? 1 : 0), to + row * kPanelWidth,
                   taps * kPanelWidth);
    }
  }
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
