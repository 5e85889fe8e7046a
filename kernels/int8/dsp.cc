// Four codes at a time. Each word is split into its even and its odd bytes, as halves, which one instruction
// multiplies.
#include <cstdlib>

#include "kernels/int8/packed.h"
#include "kernels/int8/steps.h"

namespace wick::int8::dsp {
namespace {

constexpr Index kLanes = 4;

// Turns four sums into a word of codes.
class Packer {
 public:
  explicit Packer(const Output& output)
      : zero_point_(output.zero_point), low_(four_times(output.low)), high_(four_times(output.high)) {}

  [[gnu::always_inline]] Word pack(int32_t a, int32_t b, int32_t c, int32_t d) const {
    return pack_codes(a + zero_point_, b + zero_point_, c + zero_point_, d + zero_point_);
  }

  // For numbers that have the zero point in them already.
  [[gnu::always_inline]] Word pack_codes(int32_t a, int32_t b, int32_t c, int32_t d) const {
    const Word codes = with_byte<3>(with_byte<2>(with_byte<1>(saturated(a), saturated(b)), saturated(c)), saturated(d));
    return larger_bytes(smaller_bytes(codes, high_), low_);
  }

 private:
  int32_t zero_point_;
  Word low_;
  Word high_;
};

[[gnu::noinline, gnu::cold]] int32_t scaled_by_whole_product(Word sum, const Scaling& scaling) {
  const int64_t product = int64_t{static_cast<int32_t>(sum)} * scaling.multiplier;
  return static_cast<int32_t>(std::clamp<int64_t>(((product >> (scaling.shift - 1)) + 1) >> 1, INT16_MIN, INT16_MAX));
}

// From this shift on, the product's upper word is enough. That is a scale below a quarter, as nearly every layer has.
constexpr int32_t kUpperWordShift = 33;

WICK_PACKED int32_t scaled_by_upper_word(Word sum, int32_t multiplier, int32_t shift) {
  const auto upper = static_cast<int32_t>(int64_t{static_cast<int32_t>(sum)} * multiplier >> 32);
  return ((upper >> (shift - kUpperWordShift)) + 1) >> 1;
}

WICK_PACKED int32_t scaled(Word sum, const Scaling& scaling) {
  if (scaling.shift < kUpperWordShift) return scaled_by_whole_product(sum + scaling.bias, scaling);
  return scaled_by_upper_word(sum + scaling.bias, scaling.multiplier, scaling.shift);
}

// The window's codes in the order of the weights. They are in `spare`, unless the image has them in that order.
const int8_t* gather(const Window& window, const Patch& patch, Index offset, Index depth, int32_t zero_point,
                     int8_t* spare) {
  const Index taps = window.down.kernel * window.across.kernel;
  const bool is_whole = patch.rows * patch.columns == taps;
  const bool has_whole_rows = patch.column_step == depth;
  if (is_whole && patch.rows == 1 && (has_whole_rows || taps == 1)) return patch.corner + offset;
  if (!is_whole) std::memset(spare, zero_point, taps * depth);
  const Index columns_at_once = has_whole_rows ? patch.columns : 1;
  for (Index row = 0; row < patch.rows; ++row) {
    for (Index column = 0; column < patch.columns; column += columns_at_once) {
      std::memcpy(spare + (patch.first_tap + row * window.across.kernel + column) * depth,
                  patch.corner + row * patch.row_step + column * patch.column_step + offset, columns_at_once * depth);
    }
  }
  return spare;
}

// The windows of two output pixels. Taking two pixels and two channels at once halves the loads and the splitting.
struct WindowPair {
  const int8_t* codes[2];
  Index length;
  Word* halves;  // For each four codes: the even and the odd ones of each window, less the zero point.
};

void split(const WindowPair& pair, int32_t zero_point) {
  const Word offset = halves(-zero_point, -zero_point);
  Word* to = pair.halves;
  for (Index at = 0; at + kLanes <= pair.length; at += kLanes, to += 4) {
    const Word first = load(pair.codes[0] + at);
    const Word second = load(pair.codes[1] + at);
    to[0] = add_even(offset, first);
    to[1] = add_odd(offset, first);
    to[2] = add_even(offset, second);
    to[3] = add_odd(offset, second);
  }
}

// For the output channels from `begin` to `end`. An odd last one is computed twice.
[[gnu::noinline]] void multiply(const WindowPair& pair, const Layer& layer, Index begin, Index end, int8_t* out,
                                Index second_pixel) {
  const Packer packer(layer.output);
  const Index whole = pair.length / kLanes * kLanes;
  for (Index channel = begin; channel < end; channel += 2) {
    const Index next = std::min(channel + 1, end - 1);
    const int8_t* u = layer.weights + channel * pair.length;
    const int8_t* v = layer.weights + next * pair.length;
    Word u0 = 0;
    Word u1 = 0;
    Word v0 = 0;
    Word v1 = 0;
    for (const Word *x = pair.halves, *const last = x + whole; x != last; x += 4, u += kLanes, v += kLanes) {
      const auto accumulate = [x](Word weights, Word & first, Word & second) __attribute__((always_inline)) {
        first = add_products(add_products(first, x[0], even(weights)), x[1], odd(weights));
        second = add_products(add_products(second, x[2], even(weights)), x[3], odd(weights));
      };
      accumulate(load(u), u0, u1);
      accumulate(load(v), v0, v1);
    }
    for (Index at = whole; at < pair.length; ++at, ++u, ++v) {
      const int32_t first = pair.codes[0][at] - layer.input_zero_point;
      const int32_t second = pair.codes[1][at] - layer.input_zero_point;
      u0 += first * *u;
      u1 += second * *u;
      v0 += first * *v;
      v1 += second * *v;
    }
    const Scaling& of_u = layer.scalings[channel];
    const Scaling& of_v = layer.scalings[next];
    const Word codes = packer.pack(scaled(u0, of_u), scaled(v0, of_v), scaled(u1, of_u), scaled(v1, of_v));
    out[channel] = static_cast<int8_t>(codes);
    out[next] = static_cast<int8_t>(codes >> 8);
    out[second_pixel + channel] = static_cast<int8_t>(codes >> 16);
    out[second_pixel + next] = static_cast<int8_t>(codes >> 24);
  }
}

// Of four neighbouring channels.
[[gnu::noinline]] Word depthwise_codes(const Patch& patch, const int8_t* x, const int8_t* weights, Index weights_row,
                                       const Layer& layer, const Scaling* scalings, const Packer& packer) {
  const Word offset = halves(-layer.input_zero_point, -layer.input_zero_point);
  const Index x_step = patch.column_step;
  const Index weights_step = layer.outputs;
  Word sums[kLanes] = {};
  for (Index row = 0; row < patch.rows; ++row) {
    const int8_t* const row_x = x + row * patch.row_step;
    const int8_t* const row_weights = weights + row * weights_row;
    Index x_at = 0;
    Index weights_at = 0;
    const Index end = patch.columns * weights_step;
    do {
      const Word codes = load(row_x + x_at);
      const Word factors = load(row_weights + weights_at);
      sums[0] = add_low_product(sums[0], add_even(offset, codes), even(factors));
      sums[2] = add_high_product(sums[2], add_even(offset, codes), even(factors));
      sums[1] = add_low_product(sums[1], add_odd(offset, codes), odd(factors));
      sums[3] = add_high_product(sums[3], add_odd(offset, codes), odd(factors));
      x_at += x_step;
      weights_at += weights_step;
    } while (weights_at != end);
  }
  return packer.pack(scaled(sums[0], scalings[0]), scaled(sums[1], scalings[1]), scaled(sums[2], scalings[2]),
                     scaled(sums[3], scalings[3]));
}

// Calls `step` with each word of four neighbouring channels in a patch.
template <class Step>
WICK_PACKED void for_each_word(const Patch& patch, Index channel, const Step& step) {
  const Index end = patch.columns * patch.column_step;
  for (Index row = 0; row < patch.rows; ++row) {
    const int8_t* const codes = patch.corner + row * patch.row_step + channel;
    Index at = 0;
    do {
      step(load(codes + at));
      at += patch.column_step;
    } while (at != end);
  }
}

}  // namespace

void convolve(const Window& window, Index groups, const Layer& layer, const int8_t* x, int8_t* out, uint32_t* scratch) {
  const Index depth = window.channels / groups;
  const Index length = window.down.kernel * window.across.kernel * depth;
  const Index pixels = window.down.output * window.across.output;
  const Index width = layer.outputs / groups;
  WindowPair pair{{}, length, scratch};
  auto* const spare = reinterpret_cast<int8_t*>(scratch + length);
  for (Index pixel = 0; pixel < pixels; pixel += 2) {
    const Index next = std::min(pixel + 1, pixels - 1);
    for (Index group = 0; group < groups; ++group) {
      for (Index i = 0; i < 2; ++i) {
        const Index at = i == 0 ? pixel : next;
        const Patch patch = patch_at(window, x, window.down.taps(at / window.across.output),
                                     window.across.taps(at % window.across.output));
        pair.codes[i] = gather(window, patch, group * depth, depth, layer.input_zero_point, spare + i * length);
      }
      split(pair, layer.input_zero_point);
      multiply(pair, layer, group * width, (group + 1) * width, out + pixel * layer.outputs,
               (next - pixel) * layer.outputs);
    }
  }
}

void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out) {
  const Packer packer(layer.output);
  const Index channels = window.channels;
  const Index weights_row = window.across.kernel * channels;
  for_each_patch(window, x, [&](const Patch& patch) {
    const int8_t* weights = layer.weights + patch.first_tap * channels;
    Index at = 0;
    for (; at + kLanes <= channels; at += kLanes) {
      store(out + at,
            depthwise_codes(patch, patch.corner + at, weights + at, weights_row, layer, layer.scalings + at, packer));
    }
    for (; at < channels; ++at) {
      const uint32_t sum = depthwise_sum(window, patch, at, weights + at, layer.input_zero_point);
      out[at] = requantize(sum, layer.scalings[at], layer.output);
    }
    out += channels;
  });
}

void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out) {
  const Word offset = halves(-layer.input_zero_point, -layer.input_zero_point);
  const Index whole = inputs / kLanes * kLanes;
  for (Index channel = 0; channel < layer.outputs; channel += 2) {
    const Index next = std::min(channel + 1, layer.outputs - 1);
    const int8_t* u = layer.weights + channel * inputs;
    const int8_t* v = layer.weights + next * inputs;
    Word first = dot(x + whole, layer.input_zero_point, u + whole, inputs - whole);
    Word second = dot(x + whole, layer.input_zero_point, v + whole, inputs - whole);
    for (Index at = 0; at != whole; at += kLanes) {
      const Word evens = add_even(offset, load(x + at));
      const Word odds = add_odd(offset, load(x + at));
      first = add_products(add_products(first, evens, even(load(u + at))), odds, odd(load(u + at)));
      second = add_products(add_products(second, evens, even(load(v + at))), odds, odd(load(v + at)));
    }
    out[channel] = clamped(scaled(first, layer.scalings[channel]) + layer.output.zero_point, layer.output);
    out[next] = clamped(scaled(second, layer.scalings[next]) + layer.output.zero_point, layer.output);
  }
}

void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out) {
  const Packer packer(sum.output);
  const Word multipliers = halves(sum.a_multiplier, sum.b_multiplier);
  const int32_t shift = sum.shift;
  const Word start = (2 * sum.output.zero_point + 1) * (int32_t{1} << (shift - 1)) -
                     sum.a_zero_point * sum.a_multiplier - sum.b_zero_point * sum.b_multiplier;
  const auto total = [=](Word pair) __attribute__((always_inline)) {
    return static_cast<int32_t>(add_products(start, pair, multipliers)) >> shift;
  };
  const int8_t* const end = a + count / kLanes * kLanes;
  for (; a != end; a += kLanes, b += kLanes, out += kLanes) {
    const Word x = load(a);
    const Word y = load(b);
    store(out, packer.pack_codes(total(low_halves(even(x), even(y))), total(low_halves(odd(x), odd(y))),
                                 total(high_halves(even(x), even(y))), total(high_halves(odd(x), odd(y)))));
  }
  plain::add(count % kLanes, sum, a, b, out);
}

void average_pool(const Window& window, int32_t zero_point, const Scaling& scaling, const Output& output,
                  const int8_t* x, int8_t* out) {
  constexpr Index kMostInAHalf = 256;
  const Index columns = std::min(window.across.kernel, window.across.input);
  const Index rows = std::min(window.down.kernel, window.down.input);
  // A small window scales by a quarter or more, but its sums have room to be shifted left instead.
  const int32_t boost = std::max<int32_t>(kUpperWordShift - scaling.shift, 0);
  const int64_t largest_sum = int64_t{UINT8_MAX} * rows * columns + std::abs(int64_t{scaling.bias});
  const bool fits = columns <= kMostInAHalf && boost < 32 && largest_sum <= int64_t{INT32_MAX} >> boost;
  const auto mean = [ boost, multiplier = scaling.multiplier, shift = scaling.shift + boost ](Word sum)
      __attribute__((always_inline)) {
    return scaled_by_upper_word(sum << boost, multiplier, shift);
  };
  const Packer packer(output);
  const Index channels = window.channels;
  const Index whole = fits ? channels / kLanes * kLanes : 0;
  for_each_patch(window, x, [&](const Patch& patch) {
    const Word start = scaling.bias - static_cast<Word>(patch.rows * patch.columns) * zero_point;
    const Index rows_at_once = kMostInAHalf / std::max<Index>(patch.columns, 1);
    for (Index at = 0; at < whole; at += kLanes) {
      Word sums[kLanes] = {start, start, start, start};
      for (Index row = 0; row < patch.rows; row += rows_at_once) {
        Patch band = patch;
        band.rows = std::min(rows_at_once, patch.rows - row);
        Word evens = 0;
        Word odds = 0;
        for_each_word(
            band, row * patch.row_step + at, [&](Word codes) __attribute__((always_inline)) {
              evens = add_even(evens, codes);
              odds = add_odd(odds, codes);
            });
        sums[0] += low_half(evens);
        sums[1] += low_half(odds);
        sums[2] += high_half(evens);
        sums[3] += high_half(odds);
      }
      store(out + at, packer.pack(mean(sums[0]), mean(sums[1]), mean(sums[2]), mean(sums[3])));
    }
    for (Index at = whole; at < channels; ++at) out[at] = requantize(patch_sum(patch, at, zero_point), scaling, output);
    out += channels;
  });
}

void max_pool(const Window& window, const int8_t* x, int8_t* out) {
  const Index channels = window.channels;
  for_each_patch(window, x, [&](const Patch& patch) {
    Index at = 0;
    for (; at + kLanes <= channels; at += kLanes) {
      Word largest = four_times(INT8_MIN);
      for_each_word(
          patch, at, [&](Word codes) __attribute__((always_inline)) { largest = larger_bytes(largest, codes); });
      store(out + at, largest);
    }
    for (; at < channels; ++at) out[at] = patch_max(patch, at);
    out += channels;
  });
}

}  // namespace wick::int8::dsp
