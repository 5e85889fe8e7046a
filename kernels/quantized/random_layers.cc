#include "kernels/quantized/random_layers.h"

#include <algorithm>
#include <cmath>

#include "kernels/quantized/excess.h"
#include "kernels/quantized/winograd.h"
#include "kernels/small_float.h"

namespace wick::quantized {
namespace {

constexpr Index kMostDepth = 320;
constexpr Index kMostColumns = 2 * 96;
constexpr Index kMostElements = 1 << 16;

// All that one trial reads and writes.
struct Memory {
  int8_t codes[kMostElements];
  float floats[kMostElements];
  RoundedBlock blocks[kMostElements / kBlockDepth];
  Encoding encodings[16];
  int8_t weights[kMostColumns][kMostDepth];
  alignas(64) std::byte panels[2 * kMostColumns * kMostDepth];
  alignas(64) std::byte excess[kMostColumns * kMostDepth];
  int32_t excess_starts[kMostColumns], excess_rows[kMostColumns * kMostDepth / 32];
  int16_t depthwise[kMostColumns * 32];
  float group_scales[kMostColumns * kMostDepth / kBlockDepth];
  int32_t column_sums[kMostColumns + kSpareColumns];
  float scales[kMostColumns + kSpareColumns], bias[kMostColumns + kSpareColumns];
  int8::Scaling scalings[kMostColumns];
  int32_t table[Requantization::kRowCount * (kMostColumns + kSpareColumns)];
  float out[kMostElements];
  alignas(64) std::byte scratch[1 << 18];
  alignas(64) std::byte transformed[72 * 48 * 96];
} memory;

class Trial {
 public:
  Trial(Method method, const Kernel* kernel, uint32_t seed)
      : method_(method), kernel_(kernel), state_(seed + 1), is_extreme_(seed % 4 == 3) {}

  bool agrees() {
    choose_shape();
    choose_input();
    choose_weights();
    if (format_ == Format::kInt8InParts) split_weights();
    choose_results();
    if (method_ == Method::kTiles) multiply({}, *kernel_, weights_, layer_, memory.scratch);
    if (method_ == Method::kDepthwise) convolve_depthwise({}, memory.depthwise, layer_, memory.scratch);
    if (method_ == Method::kWinograd) convolve_by_winograd({}, memory.transformed, layer_, memory.scratch);
    for (Index row = 0; row < layer_.images * layer_.axes[1].positions * layer_.axes[2].positions; ++row) {
      for (Index column = 0; column < columns_; ++column) {
        if (!is_right(row, column)) return false;
      }
    }
    return true;
  }

 private:
  int between(int64_t low, int64_t high) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return static_cast<int>(low + static_cast<int64_t>(state_ >> 32) % (high - low + 1));
  }
  int8_t code(int low, int high) {
    return static_cast<int8_t>(!is_extreme_ ? between(low, high) : between(0, 7) == 0 ? high : low);
  }
  float factor() { return static_cast<float>(BFloat16(static_cast<float>(between(1, 1000)) / 4096)); }

  void choose_shape() {
    const bool has_windows = kernel_ == nullptr || (!is_grouped_ && between(0, 1) == 0);
    layer_ = {between(1, has_windows ? 2 : 15), is_grouped_ ? 1 : between(1, 2), between(1, has_windows ? 26 : 300),
              between(1, 90)};
    if (activations_ == Activations::kBlocks) layer_.channels = round_up(layer_.channels, kBlockDepth);
    if (method_ == Method::kDepthwise) layer_ = {layer_.images, between(1, 90), 1, 1};
    if (method_ == Method::kWinograd) layer_ = {layer_.images, 1, between(1, 35), layer_.filters};
    for (int d = 1; d < 3 && has_windows; ++d) {
      pixels::Axis& axis = layer_.axes[d];
      axis = {.pixels = between(1, 5 * d), .positions = between(1, 5 * d), .taps = between(1, 2 + d)};
      axis.stride = between(1, 2), axis.padding = between(0, 2), axis.dilation = between(1, 2);
      if (method_ == Method::kDepthwise && layer_.groups % 2 == 0) axis.taps = 3;
      if (method_ == Method::kWinograd) axis = {axis.pixels + 3, axis.positions + 3, 3, 1, axis.padding};
    }
    depth_ = layer_.taps() * layer_.channels;
    columns_ = layer_.groups * layer_.filters;
  }

  void choose_input() {
    const Index count =
        layer_.images * layer_.axes[1].pixels * layer_.axes[2].pixels * layer_.groups * layer_.channels + 64;
    const bool spares_lowest = activations_ == Activations::kBlocks && format_ == Format::kInt8;
    for (Index i = 0; i < count; ++i) {
      memory.codes[i] = code(spares_lowest ? -127 : -128, 127);
      memory.floats[i] = i < count - 64 ? static_cast<float>(memory.codes[i]) / 64 : NAN;
    }
    for (Index i = 0; i < count / kBlockDepth; ++i)
      describe_blocks(memory.codes + i * kBlockDepth, factor(), memory.blocks + i, 1);
    for (Encoding& encoding : memory.encodings) encoding = {factor(), between(-128, 127)};
    layer_.x = activations_ == Activations::kFloats ? static_cast<void*>(memory.floats) : memory.codes;
    if (activations_ == Activations::kBlocks) layer_.blocks = memory.blocks;
    if (activations_ == Activations::kCodes) layer_.encodings = memory.encodings;
  }

  void choose_weights() {
    const Index depth = round_up(depth_, kBlockDepth);
    const Index groups = between(0, 1) == 0 ? 1 : depth / kBlockDepth;
    weights_ = {
        format_, depth, memory.panels, {reinterpret_cast<std::byte*>(memory.group_scales), between(0, 1) == 0, groups}};
    for (Index i = 0; i < round_up(columns_, kPanelColumns) * groups; ++i) {
      weights_.scales.is_bfloat ? void(reinterpret_cast<BFloat16*>(memory.group_scales)[i] = BFloat16(-factor()))
                                : void(memory.group_scales[i] = factor());
    }
    if (method_ == Method::kWinograd)
      std::fill_n(memory.transformed, winograd_weight_bytes(layer_.channels, columns_), std::byte{0});
    for (Index column = 0; column < columns_; ++column) {
      int8_t* codes = memory.weights[column];
      uint16_t halves[kMostDepth];
      memory.column_sums[column] = 0;
      for (Index k = 0; k < depth; ++k) {
        codes[k] = k >= depth_ ? int8_t{0} : format_ == Format::kInt4 ? code(-8, 7) : code(-128, 127);
        const float value = static_cast<float>(codes[k]) / 64;
        halves[k] = format_ == Format::kFloat16 ? Half(value).bits : BFloat16(value).bits;
        memory.column_sums[column] += codes[k];
        if (method_ == Method::kDepthwise && k <= depth_) memory.depthwise[k * columns_ + column] = codes[k];
      }
      if (method_ == Method::kWinograd) transform_filter(codes, layer_.channels, column, columns_, memory.transformed);
      if (method_ != Method::kTiles) continue;
      const Index place = column / layer_.filters * round_up(layer_.filters, kPanelColumns) + column % layer_.filters;
      pack_column(format_, bits_of(format_) == 16 ? static_cast<void*>(halves) : codes, depth, place % kPanelColumns,
                  memory.panels + place / kPanelColumns * weights_.panel_bytes());
    }
  }

  void split_weights() {
    const Index lanes = kernel_->lanes;
    weights_.excess = {memory.excess_starts, memory.excess_rows, memory.excess, lanes};
    for (Index i = 0; i < layer_.groups * round_up(layer_.filters, kPanelColumns) / lanes; ++i) {
      std::byte* codes =
          memory.panels + i * lanes / kPanelColumns * weights_.panel_bytes() + i * lanes % kPanelColumns * 4;
      const Index start = memory.excess_starts[i];
      memory.excess_starts[i + 1] =
          static_cast<int32_t>(start + take_excess(codes, round_up(depth_, kChunkDepth), lanes,
                                                   memory.excess_rows + start, memory.excess + start * 4 * lanes));
    }
  }

  void choose_results() {
    Results& results = layer_.results = {.out = memory.out, .stride = columns_, .bias = memory.bias};
    for (Index column = 0; column < columns_; ++column) memory.bias[column] = memory.scales[column] = factor();
    if (activations_ != Activations::kCodes) return;
    if (between(0, 2) == 0) {
      results.scales = memory.scales;
      results.column_sums = memory.column_sums;
      layer_.encoding_step = between(0, 1);
      return;
    }
    const int low = between(-128, 0);
    results.requantization = {memory.table, columns_, false, {between(-128, 127), low, between(low, 127)}};
    const bool has_any_shift = between(0, 2) == 0;
    for (Index column = 0; column < columns_; ++column) {
      int8::Scaling scaling = {between(-50000, 50000), between(1 << 30, INT32_MAX), between(37, 43)};
      if (has_any_shift) scaling = {between(-9, 9), between(INT32_MIN, INT32_MAX) >> between(0, 31), between(1, 62)};
      memory.scalings[column] = scaling;
      const int32_t zero = memory.encodings[0].zero_point + (kernel_ != nullptr ? kernel_->code_offset : 0);
      scaling.bias -= zero * memory.column_sums[column];
      results.requantization.shifts_left |= Requantization::write(scaling, column, columns_, memory.table);
    }
  }

  // Where term k of a result's sum lies in the input, or -1 in the padding.
  Index place_of(Index row, Index column, Index k) const {
    const auto& [depth, height, width] = layer_.axes;
    const Index tap = k / layer_.channels;
    const Index x = row % width.positions * width.stride + tap % width.taps * width.dilation - width.padding;
    const Index y =
        row / width.positions % height.positions * height.stride + tap / width.taps * height.dilation - height.padding;
    if (x < 0 || x >= width.pixels || y < 0 || y >= height.pixels) return -1;
    const Index pixel = (row / width.positions / height.positions * height.pixels + y) * width.pixels + x;
    return (pixel * layer_.groups + column / layer_.filters) * layer_.channels + k % layer_.channels;
  }

  bool is_right(Index row, Index column) const {
    const Index image = row / layer_.axes[2].positions / layer_.axes[1].positions;
    const Encoding encoding = memory.encodings[image * layer_.encoding_step];
    double sum = 0;
    double size = 1;
    for (Index k = 0; k < depth_; ++k) {
      const Index place = place_of(row, column, k);
      if (place < 0) continue;
      double term = memory.weights[column][k];
      term *= activations_ == Activations::kCodes    ? memory.codes[place] - encoding.zero_point
              : activations_ == Activations::kBlocks ? memory.codes[place] * double{memory.blocks[place / 32].scale}
                                                     : memory.floats[place];
      if (is_grouped_) term *= weights_.scales.at(column, k / weights_.group_depth());
      if (bits_of(format_) == 16) term /= 64;
      sum += term;
      size += std::abs(term);
    }
    const Requantization& requantization = layer_.results.requantization;
    if (requantization.table != nullptr) {
      const int8::Scaling& scaling = memory.scalings[column];
      const int64_t product = (static_cast<int64_t>(sum) + scaling.bias) * scaling.multiplier;
      const int64_t code = (((product >> (scaling.shift - 1)) + 1) >> 1) + requantization.output.zero_point;
      return reinterpret_cast<const int8_t*>(memory.out)[row * columns_ + column] ==
             std::clamp<int64_t>(code, requantization.output.low, requantization.output.high);
    }
    const double scale = activations_ == Activations::kCodes ? double{encoding.scale} * memory.scales[column] : 1;
    const double error = memory.out[row * columns_ + column] - (sum * scale + memory.bias[column]);
    return std::abs(error) <= (format_ == Format::kFloat16 ? 8e-3 : 4e-6) * (size * scale + 1);
  }

  Method method_;
  const Kernel* kernel_;
  uint64_t state_;
  bool is_extreme_;
  Activations activations_ = kernel_ != nullptr ? kernel_->activations : Activations::kCodes;
  Format format_ = kernel_ != nullptr ? kernel_->format : Format::kInt8;
  bool is_grouped_ = activations_ != Activations::kCodes && bits_of(format_) < 16;
  Layer layer_{};
  Weights weights_{};
  Index depth_ = 0, columns_ = 0;
};

}  // namespace

bool agrees_on_random_layer(Method method, const Kernel* kernel, uint32_t seed) {
  return Trial(method, kernel, seed).agrees();
}

}  // namespace wick::quantized
