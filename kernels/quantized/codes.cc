#include "kernels/quantized/codes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/codes.cc"
#include <hwy/foreach_target.h>

#include "kernels/quantized/ints-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats load_or_zeros(const float* x, Index count) { return load(x, std::max<Index>(count, 0)); }

// Adding 1.5 * 2^23 leaves the nearest integer in the last bits, on any target. A NaN becomes `low`.
HWY_INLINE Shorts nearest(Floats first, Floats second, Floats low, Floats high) {
  const auto rounded = [&](Floats x) HWY_ATTR {
    const Floats pivot = splat(0x1.8p23F);
    const Floats within = hn::Min(hn::IfThenElse(hn::Gt(x, low), x, low), high);
    return hn::Sub(hn::BitCast(IntTag(), hn::Add(within, pivot)), hn::BitCast(IntTag(), pivot));
  };
  return hn::OrderedDemote2To(ShortTag(), rounded(first), rounded(second));
}

void encode(const float* x, float inverse, const int8::Output& output, int8_t* codes, Index count) {
  const Floats factor = splat(inverse);
  const Floats low = splat(static_cast<float>(output.low - output.zero_point));
  const Floats high = splat(static_cast<float>(output.high - output.zero_point));
  const Shorts zero_point = shorts(output.zero_point);
  const auto write = [&](Index i, Index left) HWY_ATTR {
    const Shorts steps = nearest(hn::Mul(load(x + i, left), factor),
                                 hn::Mul(load_or_zeros(x + i + kLanes, left - kLanes), factor), low, high);
    store_codes(hn::Add(steps, zero_point), codes + i, left);
  };
  Index i = 0;
  for (; i + kShortLanes <= count; i += kShortLanes) write(i, kShortLanes);
  if (i < count) write(i, count - i);
}

void decode(const int8_t* codes, Encoding encoding, float* x, Index count) {
  for (Index i = 0; i < count; i += kLanes) {
    const Ints wide = hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<int8_t, IntTag>(), codes + i));
    const Floats steps = hn::ConvertTo(FloatTag(), hn::Sub(wide, ints(encoding.zero_point)));
    store(hn::Mul(steps, splat(encoding.scale)), x + i, count - i);
  }
}

// The bits of a magnitude compare as it does, with NaN above infinity.
HWY_INLINE Ints magnitude_bits(Floats x) { return hn::And(hn::BitCast(IntTag(), x), ints(INT32_MAX)); }

HWY_INLINE float largest_finite(Ints bits) {
  const auto largest = std::bit_cast<float>(hn::ReduceMax(IntTag(), bits));
  return std::isfinite(largest) ? largest : std::numeric_limits<float>::quiet_NaN();
}

Interval interval_of(const float* x, Index count) {
  Floats low = splat(0);
  Floats high = splat(0);
  Ints magnitude = ints(0);
  const auto take = [&](Floats values) HWY_ATTR {
    low = hn::Min(low, values);
    high = hn::Max(high, values);
    magnitude = hn::Max(magnitude, magnitude_bits(values));
  };
  Index i = 0;
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    WICK_UNROLLED for (int v = 0; v < 4; ++v) take(load(x + i + v * kLanes));
  }
  for (; i < count; i += kLanes) take(load(x + i, count - i));
  return {hn::ReduceMin(FloatTag(), low), hn::ReduceMax(FloatTag(), high) + 0 * largest_finite(magnitude)};
}

HWY_INLINE int32_t offset_of(Shorts sums) {
  return hn::ReduceSum(IntTag(), hn::WidenMulPairwiseAdd(IntTag(), sums, shorts(-8)));
}

void round_blocks(const float* x, Index count, int8_t* codes, RoundedBlock* blocks) {
  constexpr int kVectors = kBlockDepth / kLanes;
  for (; count > 0; count -= kBlockDepth, x += kBlockDepth, codes += kBlockDepth) {
    Floats values[kVectors];
    Ints magnitude = ints(0);
    WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
      values[v] = load_or_zeros(x + v * kLanes, count - v * kLanes);
      magnitude = hn::Max(magnitude, magnitude_bits(values[v]));
    }
    const float scale = scale_up_to(largest_finite(magnitude));
    const Floats factor = splat(1 / scale);
    Shorts sums = shorts(0);
    WICK_UNROLLED for (int v = 0; v < kVectors; v += 2) {
      const Shorts steps = nearest(hn::Mul(values[v], factor), hn::Mul(values[v + 1], factor), splat(-127), splat(127));
      store_codes(steps, codes + v * kLanes, kShortLanes);
      sums = hn::Add(sums, steps);
    }
    *blocks++ = {scale, offset_of(sums)};
  }
}

void describe_blocks(const int8_t* codes, float scale, RoundedBlock* blocks, Index block_count) {
  for (Index block = 0; block < block_count; ++block) {
    Shorts sums = shorts(0);
    for (Index i = 0; i < kBlockDepth; i += kShortLanes, codes += kShortLanes)
      sums = hn::Add(sums, load_codes(codes, kShortLanes));
    blocks[block] = {scale, offset_of(sums)};
  }
}

void add_codes(const int8::Sum& sum, const int8_t* a, const int8_t* b, int8_t* out, Index count) {
  const PairSums::Factors factors = PairSums::factors(shorts(sum.a_multiplier), shorts(sum.b_multiplier));
  const int shift = sum.shift;
  const Ints offset = ints(sum.output.zero_point * (1 << shift) + (1 << (shift - 1)) -
                           sum.a_zero_point * sum.a_multiplier - sum.b_zero_point * sum.b_multiplier);
  const Shorts low = shorts(sum.output.low);
  const Shorts high = shorts(sum.output.high);
  for (Index i = 0; i < count; i += kShortLanes) {
    PairSums sums;
    sums.add(load_codes(a + i, count - i), load_codes(b + i, count - i), factors);
    const Shorts codes = hn::OrderedDemote2To(ShortTag(), hn::ShiftRightSame(hn::Add(sums.half<0>(), offset), shift),
                                              hn::ShiftRightSame(hn::Add(sums.half<1>(), offset), shift));
    store_codes(hn::Min(hn::Max(codes, low), high), out + i, count - i);
  }
}

void look_up_codes(const int8_t* table, const int8_t* x, int8_t* out, Index count) {
  Index i = 0;
#if WICK_NEON
  const auto* entries = reinterpret_cast<const uint8_t*>(table);
  const uint8x16x4_t quarters[] = {vld1q_u8_x4(entries + 128), vld1q_u8_x4(entries + 192), vld1q_u8_x4(entries),
                                   vld1q_u8_x4(entries + 64)};
  for (; i + 16 <= count; i += 16) {
    uint8x16_t places = vld1q_u8(reinterpret_cast<const uint8_t*>(x + i));
    uint8x16_t found = places;
    WICK_UNROLLED for (int k = 0; k < 4; ++k, places = vsubq_u8(places, vdupq_n_u8(64))) found =
        vqtbx4q_u8(found, quarters[k], places);
    vst1q_u8(reinterpret_cast<uint8_t*>(out + i), found);
  }
#elif WICK_WIDE_X86
  // A shuffle looks among 16 entries, and gives 0 for a negative place. Each step leaves fewer places positive, so it
  // takes the difference to the entries before.
  Bytes differences[16];
  for (int k = 0; k < 16; ++k) {
    const auto entries = [&](int row) HWY_ATTR { return hn::LoadDup128(ByteTag(), table + (row ^ 8) * 16); };
    differences[k] = k % 8 == 0 ? entries(k) : hn::Xor(entries(k), entries(k - 1));
  }
  for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
    Bytes places[] = {hn::LoadU(ByteTag(), x + i), hn::Xor(hn::LoadU(ByteTag(), x + i), hn::Set(ByteTag(), INT8_MIN))};
    Bytes found = hn::Zero(ByteTag());
    WICK_UNROLLED for (int k = 0; k < 16; ++k) {
      found = hn::Xor(found, hn::TableLookupBytesOr0(differences[k], places[k / 8]));
      places[k / 8] = hn::SaturatedSub(places[k / 8], hn::Set(ByteTag(), 16));
    }
    hn::StoreU(found, ByteTag(), out + i);
  }
#endif
  for (; i < count; ++i) out[i] = table[x[i] + 128];
}

void multiply_codes(const int8_t* a, int32_t a_zero_point, const int8_t* b, int32_t b_zero_point, int32_t* products,
                    Index count) {
  const auto steps = [](const int8_t* codes, int32_t zero_point) HWY_ATTR {
    return hn::Sub(hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<int8_t, IntTag>(), codes)), ints(zero_point));
  };
  for (Index i = 0; i < count; i += kLanes)
    store_lanes(hn::Mul(steps(a + i, a_zero_point), steps(b + i, b_zero_point)), products + i);
}

template <class Visit>
HWY_INLINE void for_each_pixel(const Patch& patch, Index channel, const Visit& visit) {
  for (Index row = 0; row < patch.rows; ++row) {
    const int8_t* pixel = patch.corner + row * patch.row_step + channel;
    for (Index left = patch.columns; left > 0; --left, pixel += patch.column_step) visit(pixel);
  }
}

void max_of_patch(const Patch& given, int8_t* out) {
  const Patch patch = given;
  const auto fold = [&](auto tag, Index channel) HWY_ATTR {
    auto most = hn::Set(tag, INT8_MIN);
    for_each_pixel(patch, channel, [&](const int8_t* pixel) HWY_ATTR { most = hn::Max(most, hn::LoadU(tag, pixel)); });
    return most;
  };
  Index channel = 0;
  for (; channel + 4 * kLanes <= patch.channels; channel += 4 * kLanes)
    store_lanes(fold(ByteTag(), channel), out + channel);
  const hn::Full128<int8_t> tag;
  for (; channel < patch.channels; channel += 16)
    hn::StoreN(fold(tag, channel), tag, out + channel, static_cast<size_t>(patch.channels - channel));
}

void sum_of_patch(const Patch& patch, int32_t zero_point, int32_t* sums) {
  const Ints zeros = hn::Mul(ints(static_cast<int32_t>(patch.rows * patch.columns)), ints(zero_point));
  for (Index channel = 0; channel < patch.channels; channel += kLanes) {
    Ints sum = hn::Neg(zeros);
    for_each_pixel(patch, channel, [&](const int8_t* pixel) HWY_ATTR {
      sum = hn::Add(sum, hn::PromoteTo(IntTag(), hn::LoadU(hn::Rebind<int8_t, IntTag>(), pixel)));
    });
    store_lanes(sum, sums + channel);
  }
}

}  // namespace
}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::quantized {

void encode(const float* x, float inverse, const int8::Output& output, int8_t* codes, Index count) {
  WICK_DISPATCH(encode)(x, inverse, output, codes, count);
}
void decode(const int8_t* codes, Encoding encoding, float* x, Index count) {
  WICK_DISPATCH(decode)(codes, encoding, x, count);
}
Interval interval_of(const float* x, Index count) { return WICK_DISPATCH(interval_of)(x, count); }
void round_blocks(const float* x, Index count, int8_t* codes, RoundedBlock* blocks) {
  WICK_DISPATCH(round_blocks)(x, count, codes, blocks);
}
void describe_blocks(const int8_t* codes, float scale, RoundedBlock* blocks, Index block_count) {
  WICK_DISPATCH(describe_blocks)(codes, scale, blocks, block_count);
}
void add_codes(const int8::Sum& sum, const int8_t* a, const int8_t* b, int8_t* out, Index count) {
  WICK_DISPATCH(add_codes)(sum, a, b, out, count);
}
void look_up_codes(const int8_t* table, const int8_t* x, int8_t* out, Index count) {
  WICK_DISPATCH(look_up_codes)(table, x, out, count);
}
void multiply_codes(const int8_t* a, int32_t a_zero_point, const int8_t* b, int32_t b_zero_point, int32_t* products,
                    Index count) {
  WICK_DISPATCH(multiply_codes)(a, a_zero_point, b, b_zero_point, products, count);
}
void max_of_patch(const Patch& patch, int8_t* out) { WICK_DISPATCH(max_of_patch)(patch, out); }
void sum_of_patch(const Patch& patch, int32_t zero_point, int32_t* sums) {
  WICK_DISPATCH(sum_of_patch)(patch, zero_point, sums);
}

}  // namespace wick::quantized
#endif
