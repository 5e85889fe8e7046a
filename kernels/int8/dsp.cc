// Four codes at a time. Each word is split into its even and its odd bytes, as halves, which one instruction
// multiplies.
#include "kernels/int8/for_speed.h"
// The pragma must come first.
#include <cstdlib>

#include "kernels/int8/dsp_loops.h"
#include "kernels/int8/packed.h"
#include "kernels/int8/tiles.h"

namespace wick::int8::dsp {
namespace {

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

// Taking two pixels and two channels at once halves the loads and the splitting.
struct TwoWindows {
  static constexpr Index kPixels = 2;

  WICK_PACKED static void copy(int8_t* to, const int8_t* from, Index count) {
    const int8_t* const end = from + count;
    for (; end - from >= kLanes; from += kLanes, to += kLanes) store(to, load(from));
    while (from != end) *to++ = *from++;
  }

  WICK_PACKED static void fill(int8_t* to, int32_t code, Index count) {
    for (Index at = 0; at < count; at += kLanes) store(to + at, four_times(code));
  }

  // Stores the codes less the zero point, as halves. Each of the last few has a word, which it shares with the other
  // window's.
  static void place(Index pixel, const int8_t* codes, Index length, int32_t zero_point, Word* tile) {
    const Word offset = halves(-zero_point, -zero_point);
    const Index whole = length / kLanes * kLanes;
    Word* to = tile + 2 * pixel;
    for (const int8_t *from = codes, *const end = codes + whole; from != end; from += kLanes, to += 4) {
      const Word four = load(from);
      to[0] = add_even(offset, four);
      to[1] = add_odd(offset, four);
    }
    for (Index at = whole; at < length; ++at) {
      const int32_t value = codes[at] - zero_point;
      tile[at] = pixel == 0 ? halves(value, 0) : halves(low_half(tile[at]), value);
    }
  }

  // An odd last channel is computed twice.
  [[gnu::noinline]] static void multiply(const Word* tile, Index length, const Layer& layer, Index begin, Index end,
                                         Index pixels, int8_t* out) {
    const Packer packer(layer.output);
    const Index words = length / kLanes;
    int8_t* const second_out = out + (pixels - 1) * layer.outputs;
    for (Index channel = begin; channel < end; channel += 2) {
      const Index next = std::min(channel + 1, end - 1);
      const int8_t* const u = layer.weights + channel * length;
      const int8_t* const v = layer.weights + next * length;
      Word sums[4] = {};
      for (Index at = words * kLanes; at < length; ++at) {
        const Word both = halves(u[at], u[at]);
        const Word other = halves(v[at], v[at]);
        sums[0] = add_low_product(sums[0], tile[at], both);
        sums[1] = add_high_product(sums[1], tile[at], both);
        sums[2] = add_low_product(sums[2], tile[at], other);
        sums[3] = add_high_product(sums[3], tile[at], other);
      }
      multiply_words(tile, u, v, sums, words);
      const Scaling of_u = layer.scalings[channel];
      const Scaling of_v = layer.scalings[next];
      const Word codes =
          packer.pack(scaled(sums[0], of_u), scaled(sums[2], of_v), scaled(sums[1], of_u), scaled(sums[3], of_v));
      out[channel] = static_cast<int8_t>(codes);
      out[next] = static_cast<int8_t>(codes >> 8);
      second_out[channel] = static_cast<int8_t>(codes >> 16);
      second_out[next] = static_cast<int8_t>(codes >> 24);
    }
  }
};

// Of four neighbouring channels. With kColumns, the patch is known to have so many, one pixel apart.
template <Index kColumns>
[[gnu::noinline]] void depthwise_sums(const Patch& patch, const int8_t* x, const int8_t* weights, Index weights_row,
                                      Index channels, Word offset, Word* sums) {
  Word totals[kLanes] = {};
  const auto add_tap = [&](const int8_t* from, const int8_t* factors) __attribute__((always_inline)) {
    const Word codes = load(from);
    const Word four = load(factors);
    totals[0] = add_low_product(totals[0], add_even(offset, codes), even(four));
    totals[2] = add_high_product(totals[2], add_even(offset, codes), even(four));
    totals[1] = add_low_product(totals[1], add_odd(offset, codes), odd(four));
    totals[3] = add_high_product(totals[3], add_odd(offset, codes), odd(four));
  };
  for (Index rows = patch.rows; rows > 0; x += patch.row_step, weights += weights_row) {
    if constexpr (kColumns > 0) {
#pragma GCC unroll 3
      for (Index column = 0; column < kColumns; ++column) add_tap(x + column * channels, weights + column * channels);
    } else {
      for (Index column = 0; column < patch.columns; ++column) {
        add_tap(x + column * patch.column_step, weights + column * channels);
      }
    }
    if (--rows == 0) break;
  }
  sums[0] = totals[0];
  sums[1] = totals[1];
  sums[2] = totals[2];
  sums[3] = totals[3];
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
  convolve_by_tiles<TwoWindows>(window, groups, layer, x, out, scratch);
}

void convolve_depthwise(const Window& window, const Layer& layer, const int8_t* x, int8_t* out) {
  const Index channels = window.channels;
  if (channels < kLanes) return plain::convolve_depthwise(window, layer, x, out);
  const Packer packer(layer.output);
  const Word offset = halves(-layer.input_zero_point, -layer.input_zero_point);
  const Index weights_row = window.across.kernel * channels;
  for_each_patch(window, x, [&](const Patch& patch) {
    const int8_t* const weights = layer.weights + patch.first_tap * channels;
    const auto find_sums = patch.columns == 3 && patch.column_step == channels ? depthwise_sums<3> : depthwise_sums<0>;
    for_each_group<kLanes>(
        channels, [&](Index at) __attribute__((always_inline)) {
          Word sums[kLanes];
          find_sums(patch, patch.corner + at, weights + at, weights_row, channels, offset, sums);
          const Scaling* const scalings = layer.scalings + at;
          store(out + at, packer.pack(scaled(sums[0], scalings[0]), scaled(sums[1], scalings[1]),
                                      scaled(sums[2], scalings[2]), scaled(sums[3], scalings[3])));
        });
    out += channels;
  });
}

void linear(Index inputs, const Layer& layer, const int8_t* x, int8_t* out) {
  const Index whole = inputs / kLanes * kLanes;
  // Fewer than four channels are each computed four times.
  const Index count = layer.outputs >= kLanes ? kLanes : 1;
  const Rows rows{count > 1 ? inputs : 0, halves(-layer.input_zero_point, -layer.input_zero_point), whole / kLanes};
  for (Index next = 0; next < layer.outputs; next += count) {
    const Index first = std::min(next, layer.outputs - count);
    const int8_t* const weights = layer.weights + first * inputs;
    Word sums[kLanes];
    multiply_rows(x, weights, sums, &rows);
    for (Index i = 0; i < count; ++i) {
      if (whole < inputs)
        sums[i] += dot(x + whole, layer.input_zero_point, weights + i * inputs + whole, inputs - whole);
      out[first + i] = requantize(sums[i], layer.scalings[first + i], layer.output);
    }
  }
}

void add(Index count, const Sum& sum, const int8_t* a, const int8_t* b, int8_t* out) {
  const Packer packer(sum.output);
  const Word multipliers = halves(sum.a_multiplier, sum.b_multiplier);
  const int32_t shift = sum.shift;
  const Word start = start_of(sum);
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
