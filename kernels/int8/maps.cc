#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include "kernels/int8/maps.h"
#include "kernels/int8/steps.h"

namespace wick::int8 {

// The loops work on copies of their arguments, which writes to the output cannot change.

void look_up(const Run& run, const uint8_t* table, uint8_t lowest) {
  const Run r = run;
  for (Index i = 0; i < r.count; ++i) r.at<uint8_t>(0, i) = table[r.at<uint8_t>(1, i) ^ lowest];
}

void add(const Run& run, const Sum& sum) {
  const Run r = run;
  const Sum s = sum;
  const int32_t start = start_of(s);
  for (Index i = 0; i < r.count; ++i) {
    const int32_t total = start + r.at<int8_t>(1, i) * s.a_multiplier + r.at<int8_t>(2, i) * s.b_multiplier;
    r.at<int8_t>(0, i) = clamped(total >> s.shift, s.output);
  }
}

void multiply(const Run& run, const Product& product) {
  const Run r = run;
  const Product p = product;
  for (Index i = 0; i < r.count; ++i) {
    const int32_t value = (r.at<int8_t>(1, i) - p.a_zero_point) * (r.at<int8_t>(2, i) - p.b_zero_point);
    r.at<int8_t>(0, i) = clamped(scaled(value, p.scaling) + p.output.zero_point, p.output);
  }
}

template <class T>
void softmax(Index length, const int16_t* powers, const int8_t* x, T* out) {
  constexpr uint32_t kCodes = 1U << 8 * sizeof(T);
  const int32_t top = *std::max_element(x, x + length);
  // The masks matter only in a file that plans the output over the input or has negative powers.
  const auto power_at = [=](Index i) -> uint32_t { return powers[(top - x[i]) & UINT8_MAX] & INT16_MAX; };
  uint32_t sum = 0;
  for (Index i = 0; i < length; ++i) sum += power_at(i);
  sum = std::max<uint32_t>(sum, 1);
  for (Index i = 0; i < length; ++i) {
    out[i] = static_cast<T>(std::min((power_at(i) * kCodes + sum / 2) / sum, kCodes - 1) - kCodes / 2);
  }
}

template void softmax(Index, const int16_t*, const int8_t*, int8_t*);
template void softmax(Index, const int16_t*, const int8_t*, int16_t*);

void resample(std::span<const int32_t> rows, std::span<const int32_t> columns, Index width, Index channels,
              const int8_t* x, int8_t* out) {
  constexpr int32_t kOne = 1 << kPositionBits;
  for (const int32_t row : rows) {
    const int32_t down = row % kOne;
    const Index below = down != 0 ? width * channels : 0;
    for (const int32_t column : columns) {
      const int32_t across = column % kOne;
      const Index right = across != 0 ? channels : 0;
      const int8_t* from = x + (row / kOne * width + column / kOne) * channels;
      const int8_t* const end = from + channels;
      if (below == 0 && right == 0) {
        while (from != end) *out++ = *from++;
      }
      for (; from != end; ++from) {
        const int32_t upper = from[0] * (kOne - across) + from[right] * across;
        const int32_t lower = from[below] * (kOne - across) + from[below + right] * across;
        *out++ = static_cast<int8_t>((upper * (kOne - down) + lower * down + kOne * kOne / 2) >> 2 * kPositionBits);
      }
    }
  }
}

}  // namespace wick::int8
