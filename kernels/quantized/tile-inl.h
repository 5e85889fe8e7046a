// The register tile of a narrow product, written once for all instructions. A `Dots` type supplies those:
//
//   kRows, kPanels        the largest tile
//   kDepth, kSteps        how deep a chunk is, and in how many steps it goes
//   kRowBytes, kBytes     what a chunk takes of a row, and of a panel
//   Left load_left(row)   a row's chunk
//   right<kStep>(panel)   a vector of columns for one step
//   Sum, zero(), add<kStep>(sum, left, right), total(sum)
//
// Those for blocks have start(block) and total(sum, block) too. `arrange` and add_two<kStep> are optional.
#if defined(WICK_QUANTIZED_TILE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_QUANTIZED_TILE_INL_H
#undef WICK_QUANTIZED_TILE_INL_H
#else
#define WICK_QUANTIZED_TILE_INL_H
#endif

#include <algorithm>

#include "kernels/quantized/ints-inl.h"
#include "kernels/quantized/tiles.h"

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {

inline constexpr int kPanelVectors = kPanelColumns / kLanes;
inline constexpr Index kStepBytes = 4 * kPanelColumns;
inline constexpr Index kStreamAhead = 1024;

template <class Dots, int kRows, int kPanels>
class Tile {
 public:
  static constexpr int kVectors = kPanels * kPanelVectors;
  using Sums = typename Dots::Sum[kRows][kVectors];

  HWY_INLINE Tile(const Strip& strip, Index row, Index panel)
      : strip_(strip), row_(row), panel_(panel), out_(strip.sums + row * strip.sums_stride + panel * kStepBytes) {
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) rows_[r] = strip.rows.at(row + r);
    WICK_UNROLLED for (int p = 0; p < kPanels; ++p) panels_[p] = strip.weights.panel(panel + p);
  }

  HWY_INLINE void sum_whole_depth() {
    Sums sums;
    clear(sums);
    for (Index left = strip_.depth; left > 0; left -= Dots::kDepth) add_chunk(sums);
    if constexpr (Dots::kFormat == Format::kInt8InParts) add_excess(sums);
    for_each_sum([&](int r, int v, std::byte* out) HWY_ATTR { store_lanes(Dots::total(sums[r][v]), out); });
  }

  // The scaled sums wait in memory, since the registers hold those of a block.
  HWY_INLINE void sum_by_groups() {
    if constexpr (WICK_NEON && kRows == 1 && Dots::kActivations == Activations::kBlocks)
      return strip_.weights.scales.is_bfloat ? sum_one_row<BFloat16>() : sum_one_row<float>();
    for_each_sum([](int, int, std::byte* out) HWY_ATTR { store_lanes(splat(0), out); });
    const Scales scales = strip_.weights.scales.from_panel(panel_);
    for (const std::byte* line = scales.from_panel(kPanels).data;
         kRows == 1 && line < scales.from_panel(2 * kPanels).data; line += 64)
      __builtin_prefetch(line, 0, 2);
    const Index group_depth = strip_.weights.group_depth();
    const Index blocks = strip_.depth / kBlockDepth;
    const RoundedBlock* block = strip_.blocks + row_ * blocks;
    for (Index group = 0, done = 0; done < strip_.depth; ++group) {
      const Index end = std::min(done + group_depth, strip_.depth);
      if constexpr (Dots::kActivations == Activations::kBlocks) {
        for (; done < end; done += kBlockDepth) add_block(scales, group, block++, blocks);
      } else {
        add_floats(scales, group, end - done);
        done = end;
      }
    }
  }

 private:
  HWY_INLINE static void clear(Sums& sums) {
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = Dots::zero();
    }
  }

  template <class Body>
  HWY_INLINE void for_each_sum(const Body& body) const {
    std::byte* out = out_;
    forget_origin(out);
    WICK_UNROLLED for (int r = 0; r < kRows; ++r, out += out_stride_) {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) body(r, v, out + v * sizeof(Ints));
    }
  }

  template <int kStep>
  HWY_INLINE void take_steps(const typename Dots::Left (&left)[kRows], Sums& sums) const {
    decltype(Dots::template right<0>(nullptr)) right[kVectors];
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) right[v] =
        Dots::template right<kStep>(panels_[v / kPanelVectors] + v % kPanelVectors * sizeof(Ints));
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
      if constexpr (kVectors == 2 && requires { Dots::template add_two<kStep>(sums[r], left[r], right); }) {
        Dots::template add_two<kStep>(sums[r], left[r], right);
      } else {
        WICK_UNROLLED for (int v = 0; v < kVectors; ++v) Dots::template add<kStep>(sums[r][v], left[r], right[v]);
      }
    }
    if constexpr (kStep + 1 < Dots::kSteps) take_steps<kStep + 1>(left, sums);
  }

  HWY_INLINE void add_chunk(Sums& sums) {
    WICK_UNROLLED for (int p = 0; p < kPanels; ++p) {
      WICK_UNROLLED for (Index i = 0; i < Dots::kBytes && HWY_ARCH_X86; i += kStepBytes)
          __builtin_prefetch(panels_[p] + next_tile_ + i, 0, 2);
      // Arm's prefetchers follow a stream once it is hinted at.
      if (!HWY_ARCH_X86 && kRows == 1) __builtin_prefetch(panels_[p] + kStreamAhead);
    }
    typename Dots::Left left[kRows];
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) left[r] = Dots::load_left(rows_[r]);
    take_steps<0>(left, sums);
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) forget_origin(rows_[r] += Dots::kRowBytes);
    WICK_UNROLLED for (int p = 0; p < kPanels; ++p) forget_origin(panels_[p] += Dots::kBytes);
  }

  // The rows stand at their ends.
  HWY_INLINE void add_excess(Sums& sums) const {
    const Excess& excess = strip_.weights.excess;
    const int32_t* starts = excess.starts + panel_ * kPanelVectors;
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
      for (Index step = starts[v], end = starts[v + 1]; step < end; ++step) {
        const Index back = excess.rows[step] - strip_.depth;
        const auto right = Dots::template right<0>(excess.codes + step * sizeof(Ints));
        WICK_UNROLLED for (int r = 0; r < kRows; ++r) Dots::template add<0>(sums[r][v], rows_[r] + back, right);
      }
    }
  }

  HWY_INLINE static void load_scales(const Scales& scales, Index group, Floats (&factors)[kVectors]) {
    const auto place = [&](int v) {
      return (v / kPanelVectors * scales.groups + group) * kPanelColumns + v % kPanelVectors * kLanes;
    };
    if (scales.is_bfloat) {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) factors[v] =
          load(reinterpret_cast<const BFloat16*>(scales.data) + place(v));
    } else {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) factors[v] =
          load(reinterpret_cast<const float*>(scales.data) + place(v));
    }
  }

  HWY_INLINE static void add_scaled(Floats sum, Floats factor, std::byte* out) {
    store_lanes(hn::MulAdd(sum, factor, load(reinterpret_cast<const float*>(out))), out);
  }

  HWY_INLINE void add_block(const Scales& scales, Index group, const RoundedBlock* block, Index block_stride) {
    Sums sums;
    WICK_UNROLLED for (int r = 0; r < kRows; ++r) {
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) sums[r][v] = Dots::start(block[r * block_stride]);
    }
    WICK_UNROLLED for (Index done = 0; done < kBlockDepth; done += Dots::kDepth) add_chunk(sums);
    Floats factors[kVectors];
    load_scales(scales, group, factors);
    for_each_sum([&](int r, int v, std::byte* out) HWY_ATTR {
      const RoundedBlock& own = block[r * block_stride];
      add_scaled(hn::ConvertTo(FloatTag(), Dots::total(sums[r][v], own)), hn::Mul(factors[v], splat(own.scale)), out);
    });
  }

  // With 32 registers, the scaled sums of one row need not wait in memory.
  template <class Scale>
  HWY_INLINE void sum_one_row() {
    const auto* scales = reinterpret_cast<const Scale*>(strip_.weights.scales.from_panel(panel_).data);
    const Index group_blocks = strip_.weights.group_depth() / kBlockDepth;
    const Index blocks = strip_.depth / kBlockDepth;
    Floats totals[kVectors];
    WICK_UNROLLED for (Floats& total : totals) total = splat(0);
    Index left = group_blocks;
    for (const RoundedBlock *block = strip_.blocks + row_ * blocks, *end = block + blocks; block != end; ++block) {
      Sums sums;
      WICK_UNROLLED for (auto& sum : sums[0]) sum = Dots::start(*block);
      WICK_UNROLLED for (Index done = 0; done < kBlockDepth; done += Dots::kDepth) add_chunk(sums);
      const Floats scale = splat(block->scale);
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
        totals[v] = hn::MulAdd(hn::ConvertTo(FloatTag(), Dots::total(sums[0][v], *block)),
                               hn::Mul(load(scales + v * kLanes), scale), totals[v]);
      }
      if (--left > 0) continue;
      left = group_blocks;
      scales += kPanelColumns;
    }
    for_each_sum([&](int, int v, std::byte* out) HWY_ATTR { store_lanes(totals[v], out); });
  }

  HWY_INLINE void add_floats(const Scales& scales, Index group, Index depth) {
    Sums sums;
    clear(sums);
    for (; depth > 0; depth -= Dots::kDepth) add_chunk(sums);
    Floats factors[kVectors];
    load_scales(scales, group, factors);
    for_each_sum([&](int r, int v, std::byte* out) HWY_ATTR { add_scaled(sums[r][v], factors[v], out); });
  }

  const Strip& strip_;
  Index row_, panel_;
  std::byte* out_;
  Index out_stride_ = strip_.sums_stride;
  // The same place there is fetched in advance, since the hardware stops at the end of each page.
  Index next_tile_ = kPanels * strip_.weights.panel_bytes();
  const std::byte* rows_[kRows];
  const std::byte* panels_[kPanels];
};

// As many whole tiles as fit between the panels `first` and `end`.
template <class Dots, int kRows, int kPanels>
HWY_NOINLINE Index multiply_tiles(const Strip& strip, Index row, Index first) {
  for (; first + kPanels <= strip.panels; first += kPanels) {
    Tile<Dots, kRows, kPanels> tile(strip, row, first);
    if constexpr (Dots::kActivations == Activations::kCodes || bits_of(Dots::kFormat) == 16) {
      tile.sum_whole_depth();
    } else {
      tile.sum_by_groups();
    }
  }
  return first;
}

template <class Dots, int kRows, int kPanels>
HWY_INLINE Index multiply_rows(const Strip& strip, Index row) {
  for (; row + kRows <= strip.row_count; row += kRows) {
    const Index panel = multiply_tiles<Dots, kRows, kPanels>(strip, row, 0);
    if constexpr (kPanels > 1) multiply_tiles<Dots, kRows, 1>(strip, row, panel);
  }
  return row;
}

// A single row waits for memory, or for its own sums, unless it takes several panels at once.
template <class Dots>
void multiply_strip(const Strip& strip) {
  Index row = multiply_rows<Dots, Dots::kRows, Dots::kPanels>(strip, 0);
  if constexpr (Dots::kRows > 2) row = multiply_rows<Dots, 2, 1>(strip, row);
  multiply_rows<Dots, 1, kLanes >= 8 ? Dots::kSinglePanels : 1>(strip, row);
}

template <class Dots>
constexpr Kernel line(const char* name, Features needs = 0) {
  Kernel kernel{name, Dots::kActivations, Dots::kFormat, needs, Dots::kRows, multiply_strip<Dots>};
  if constexpr (requires { Dots::arrange; }) {
    kernel.arrange = Dots::arrange;
    kernel.arranged_size = Dots::kRowBytes / Dots::kDepth;
  }
  if constexpr (requires { Dots::kCodeOffset; }) kernel.code_offset = Dots::kCodeOffset;
  kernel.lanes = kLanes;
  return kernel;
}

}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
