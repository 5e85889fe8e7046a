#include "kernels/quantized/results.h"

#include <algorithm>
#include <bit>

#include "kernels/quantized/weights.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/quantized/results.cc"
#include <hwy/foreach_target.h>

#include "kernels/quantized/ints-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::quantized::HWY_NAMESPACE {
namespace {

// The scalings of one vector of columns.
class Scaler {
 public:
  HWY_INLINE Scaler(const Requantization& tables, Index column) : tables_(tables), column_(column) {}

  // The high half of a product is exact to the shift, which is why that is at least 33.
  template <bool kShiftsLeft>
  HWY_INLINE Ints scale(Ints sums) const {
    sums = hn::Add(sums, bias_);
    if constexpr (kShiftsLeft) {
      const Ints left = row(Requantization::kLeftShift);
      const Ints most = hn::Shr(ints(INT32_MAX), left);
      sums = hn::Shl(hn::Min(hn::Max(sums, hn::Not(most)), most), left);
    }
#if WICK_NEON
    return Ints(vrshlq_s32(vqdmulhq_s32(sums.raw, multiplier_.raw), hn::Not(shift_).raw));
#else
    const Ints even = hn::BitCast(IntTag(), hn::MulEven(sums, multiplier_));
    const Ints odd = hn::BitCast(IntTag(), hn::MulEven(hn::DupOdd(sums), odd_multiplier_));
    return hn::Shr(hn::Add(hn::OddEven(odd, hn::DupOdd(even)), half_), shift_);
#endif
  }

 private:
  HWY_INLINE Ints row(Requantization::Row which) const { return hn::LoadU(IntTag(), tables_.row(which) + column_); }

  const Requantization& tables_;
  Index column_;
  Ints bias_ = row(Requantization::kBias);
  Ints multiplier_ = row(Requantization::kMultiplier);
  Ints shift_ = row(Requantization::kRightShift);
#if !WICK_NEON
  Ints odd_multiplier_ = hn::DupOdd(multiplier_);
  Ints half_ = row(Requantization::kHalf);
#endif
};

// kHalves vectors of shorts at a time, for all rows.
template <bool kShiftsLeft, int kHalves>
HWY_INLINE void write_columns(const Results& results, const Sums& sums, Index column) {
  const Requantization& tables = results.requantization;
  const Index first = sums.first_column + column;
  const Scaler scalers[] = {{tables, first},
                            {tables, first + kLanes},
                            {tables, first + (kHalves - 1) * kShortLanes},
                            {tables, first + (kHalves - 1) * kShortLanes + kLanes}};
  const Shorts zero_point = shorts(tables.output.zero_point);
  const Bytes low = hn::Set(ByteTag(), static_cast<int8_t>(tables.output.low));
  const Bytes high = hn::Set(ByteTag(), static_cast<int8_t>(tables.output.high));
  const std::byte* from = sums.data + 4 * column;
  int8_t* to = static_cast<int8_t*>(results.out) + sums.first_result * results.stride + first;
  const Index from_step = sums.stride;
  const Index to_step = results.stride;
  const Index count = sums.columns - column;
  for (Index left = sums.rows; left > 0; --left, from += from_step, to += to_step) {
    const auto scaled = [&](int v) HWY_ATTR {
      return scalers[v].template scale<kShiftsLeft>(load_as(IntTag(), from + v * sizeof(Ints)));
    };
    const auto half = [&](int v) HWY_ATTR {
      return hn::SaturatedAdd(hn::OrderedDemote2To(ShortTag(), scaled(v), scaled(v + 1)), zero_point);
    };
    if constexpr (kHalves == 2) {
      store_lanes(hn::Min(hn::Max(hn::OrderedDemote2To(ByteTag(), half(0), half(2)), low), high), to);
    } else {
      store_codes(hn::Min(hn::Max(half(0), shorts(tables.output.low)), shorts(tables.output.high)), to, count);
    }
  }
}

void write_codes(const Results& results, const Sums& sums) {
  Index column = 0;
  if (results.requantization.shifts_left) {
    for (; column < sums.columns; column += kShortLanes) write_columns<true, 1>(results, sums, column);
  }
  for (; column + 2 * kShortLanes <= sums.columns; column += 2 * kShortLanes)
    write_columns<false, 2>(results, sums, column);
  for (; column < sums.columns; column += kShortLanes) write_columns<false, 1>(results, sums, column);
  if (results.function == nullptr && results.residual == nullptr) return;

  const bool is_one_row = sums.columns == results.stride;
  for (Index row = 0; row < (is_one_row ? 1 : sums.rows); ++row) {
    const Index start = (sums.first_result + row) * results.stride + sums.first_column;
    int8_t* codes = static_cast<int8_t*>(results.out) + start;
    const Index count = (is_one_row ? sums.rows : 1) * sums.columns;
    if (results.function != nullptr) look_up_codes(results.function, codes, codes, count);
    if (results.residual != nullptr) add_codes(results.sum, codes, results.residual + start, codes, count);
  }
}

void write_floats(const Results& results, const Sums& sums) {
  const Index first = sums.first_column;
  float* const start = static_cast<float*>(results.out) + sums.first_result * results.stride + first;
  const Index step = results.stride;
  const float* bias = results.bias + first;
  const auto* column_sums = static_cast<const std::byte*>(results.column_sums);
  for (Index row = 0; row < sums.rows; ++row) {
    const std::byte* from = sums.data + row * sums.stride;
    const auto write = [to = start + row * step, bias, columns = sums.columns](const auto& add_scaled) HWY_ATTR {
      Index i = 0;
      for (; i + kPanelColumns <= columns; i += kPanelColumns) {
        Floats values[kPanelColumns / kLanes];
        WICK_UNROLLED for (Index v = 0; v < kPanelColumns; v += kLanes) values[v / kLanes] =
            add_scaled(i + v, load(bias + i + v));
        WICK_UNROLLED for (Index v = 0; v < kPanelColumns; v += kLanes) store(values[v / kLanes], to + i + v);
      }
      for (; i < columns; i += kLanes) store(add_scaled(i, load(bias + i)), to + i, columns - i);
    };
    if (column_sums == nullptr) {
      write([=](Index i, Floats addend) HWY_ATTR { return hn::Add(load_as(FloatTag(), from + 4 * i), addend); });
      continue;
    }
    const Encoding encoding = sums.encodings[row * sums.encoding_step];
    const std::byte* totals = column_sums + 4 * first;
    if (results.scales == nullptr) {
      const Floats zero = splat(encoding.scale * static_cast<float>(encoding.zero_point));
      write([=](Index i, Floats addend) HWY_ATTR {
        return hn::Add(hn::NegMulAdd(zero, load_as(FloatTag(), totals + 4 * i), load_as(FloatTag(), from + 4 * i)),
                       addend);
      });
      continue;
    }
    const Ints zero = ints(encoding.zero_point + sums.code_offset);
    const Floats scale = splat(encoding.scale);
    write([=, scales = results.scales + first](Index i, Floats addend) HWY_ATTR {
      const Ints exact = hn::Sub(load_as(IntTag(), from + 4 * i), hn::Mul(zero, load_as(IntTag(), totals + 4 * i)));
      return hn::MulAdd(hn::ConvertTo(FloatTag(), exact), hn::Mul(scale, load(scales + i)), addend);
    });
  }
  tile_kernels().finish(results.epilogue.from(sums.first_result, first, 1), {0, sums.rows, 0, sums.columns}, start,
                        step);
}

void write_results(const Results& results, const Sums& sums) {
  (results.requantization.table != nullptr ? write_codes : write_floats)(results, sums);
}

}  // namespace
}  // namespace wick::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::quantized {

// With a multiplier of full size, a sum that a left shift would overflow is far beyond the codes anyway.
bool Requantization::write(const int8::Scaling& scaling, Index column, Index columns, int32_t* table) {
  constexpr int kLeastShift = 33;
  constexpr int kMostShift = 63;  // From here on, all results are 0.
  const auto bits = static_cast<uint32_t>(scaling.multiplier);
  const int spare = std::min(std::countl_zero(scaling.multiplier < 0 ? ~bits : bits) - 1, kMostShift - scaling.shift);
  const int shift = scaling.shift + spare;
  const int left = std::max(kLeastShift - shift, 0);
  const int right = shift + left - 32;
  // Beyond a left shift of 20, any sum but 0 saturates.
  const int32_t entries[kRowCount] = {scaling.bias, static_cast<int32_t>(bits << spare), right, 1 << (right - 1),
                                      std::min(left, 20)};
  for (const int32_t entry : entries) {
    table[column] = entry;
    table += columns + kSpareColumns;
  }
  return left > 0;
}

void write_results(const Results& results, const Sums& sums) { WICK_DISPATCH(write_results)(results, sums); }

}  // namespace wick::quantized
#endif
