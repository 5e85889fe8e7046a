#include "portable_ops/nn/filters.h"

#include <algorithm>
#include <cmath>

#include "runtime/value.h"

namespace wick::ops {
namespace {

// At its natural size, in pixels.
int radius_of(Filter filter) { return filter == Filter::kAntialiasedCubic ? 2 : 1; }

// Truncates into [0, limit]. NaN gives 0.
Index clamped(Wide value, Index limit) {
  return value >= static_cast<Wide>(limit) ? limit : value > 0 ? static_cast<Index>(truncate_to<int64_t>(value)) : 0;
}

Index most_taps(Filter filter, Wide step, Index input) {
  if (filter == Filter::kLinear) return 2;
  return clamped(2 * wide::ceil(radius_of(filter) * std::max<Wide>(step, 1)) + 1, input);
}

Taps taps_at(Index first, Index count) { return {static_cast<int32_t>(first), static_cast<int32_t>(count)}; }

template <class T>
Taps linear_taps(Index output, T step, Index input, bool align_corners, T* weights) {
  constexpr float kHalf = 0.5;
  const auto at = static_cast<T>(output);
  const T source = align_corners ? step * at : std::max<T>(step * (at + kHalf) - kHalf, 0);
  const Index first = clamped(source, input - 1);
  const bool at_edge = first == input - 1;
  weights[1] = at_edge ? 0 : std::clamp<T>(source - static_cast<T>(first), 0, 1);
  weights[0] = 1 - weights[1];
  return taps_at(first, at_edge ? 1 : 2);
}

template <class T>
Taps antialiased_taps(Filter filter, Index output, T step, Index input, Index width, T* weights) {
  const auto center = static_cast<T>(step * (static_cast<Wide>(output) + 0.5));
  const T stretch = std::max<T>(step, 1);
  const T reach = static_cast<T>(radius_of(filter)) * stretch;
  const Index first = clamped(Wide(center - reach) + 0.5, input);
  const Index count = std::clamp<Index>(clamped(Wide(center + reach) + 0.5, input) - first, 0, width);
  T total = 0;
  for (Index i = 0; i < count; ++i) {
    const auto distance = static_cast<T>(wide::abs(Wide(static_cast<T>(first + i) - center) + 0.5) * (1 / stretch));
    weights[i] = filter == Filter::kAntialiasedCubic ? cubic_weight<T>(distance, -0.5) : std::max<T>(1 - distance, 0);
    total += weights[i];
  }
  for (Index i = 0; i < count && total != 0; ++i) weights[i] /= total;
  return taps_at(first, count);
}

}  // namespace

template <class T>
Status FilterTable<T>::build(Context& ctx, Filter filter, ResizedAxis axis, bool align_corners) {
  const T step = axis.step<T>(align_corners);
  width = most_taps(filter, step, axis.input);
  WICK_TRY(ctx.scratch(taps, axis.output));
  WICK_TRY(ctx.scratch(weights, int64_t{axis.output} * width));
  for (Index i = 0; i < axis.output; ++i) {
    if (axis.output == axis.input) {  // Whatever the scale says.
      taps[i] = taps_at(i, 1);
      *weights_of(i) = 1;
    } else if (filter == Filter::kLinear) {
      taps[i] = linear_taps(i, step, axis.input, align_corners, weights_of(i));
    } else {
      taps[i] = antialiased_taps(filter, i, step, axis.input, width, weights_of(i));
    }
  }
  return Status::kOk;
}

template <class T>
T FilterTable<T>::quantize(Index outputs) {
  T largest = 0;
  for (Index i = 0; i < outputs; ++i) {
    for (Index k = 0; k < taps[i].count; ++k) largest = std::max(largest, weights_of(i)[k]);
  }
  T unit = 1;
  while (unit < 0x1p22 && 2 * unit * largest + 0.5 < 0x1p15) unit *= 2;
  for (Index i = 0; i < outputs; ++i) {
    for (Index k = 0; k < taps[i].count; ++k) weights_of(i)[k] = wide::round(weights_of(i)[k] * unit);
  }
  return unit;
}

template Status FilterTable<float>::build(Context&, Filter, ResizedAxis, bool);
template Status FilterTable<Wide>::build(Context&, Filter, ResizedAxis, bool);
template Wide FilterTable<Wide>::quantize(Index);

void reserve_filter_table(Needs& needs, Filter filter, ResizedAxis bounds, Index weight_size) {
  // Without a scale, the step is at most twice the ratio of the sizes, so fewer outputs mean more taps for each.
  // The spare taps allow for the rounding of the step.
  const int64_t radius = radius_of(filter);
  const int64_t by_sizes = 4 * radius * bounds.input + (2 * radius + 5) * bounds.output;
  const int64_t by_scale =
      Wide(bounds.scale.value_or(0)) > 0 ? most_taps(filter, 1 / Wide(*bounds.scale) + 1, bounds.input) : 0;
  const int64_t count =
      filter == Filter::kLinear ? 2 * int64_t{bounds.output} : std::max(by_sizes, by_scale * bounds.output);
  needs.scratch<Taps>(bounds.output);
  needs.scratch<std::byte>(std::min<int64_t>(count, Needs::kTooMuch) * weight_size);
}

}  // namespace wick::ops
