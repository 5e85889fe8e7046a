#include "test/differential/noise.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <string_view>

namespace wick::differential {

enum class Noise::Error {
  kNone,      // It moves or picks elements.
  kRelative,  // In proportion to each result.
  kCurve,     // Also in proportion to 1: fast versions of these functions are not exact near 0.
  kSum,       // Also in proportion to the other results, since terms cancel.
  kFilter,    // As a sum, but a result takes errors from inputs that it does not depend on.
  kCode,      // By one step, of codes or of the floats that they stand for.
};

namespace {

// Masks add numbers of this size, which swallow the scores in the same way however those were rounded.
constexpr double kSwallowing = 1e8;
constexpr double kLargestHalf = 65504;

double step_of(wick_dtype dtype) { return dtype == WICK_BFLOAT16 ? 0x1p-7 : dtype == WICK_FLOAT16 ? 0x1p-10 : 0x1p-20; }

double typical_size(const std::vector<double>& elements) {
  double sum = 0;
  for (const double element : elements) sum += std::abs(element) < kSwallowing ? std::abs(element) : 0;
  return sum / static_cast<double>(elements.size());
}

// To as far as a tile of 4 by 4 can reach. That of a wide signal has up to 3 spare taps too, and a dilation of 2.
void spread_to_tiles(const wick_value& image, double spill, std::vector<double>& elements) {
  if (image.rank != 4 && (image.rank != 3 || image.sizes[1] < 24)) return;
  const int64_t reach = image.rank == 4 ? 3 : 12;
  for (int dim = 2; dim < static_cast<int>(image.rank); ++dim) {
    const std::vector<double> before = elements;
    for (int64_t i = 0; i < std::ssize(before); ++i) {
      if (std::isfinite(before[i])) continue;
      const int64_t at = i / image.strides[dim] % image.sizes[dim];
      for (int64_t step = std::max<int64_t>(-reach, -at); step <= reach && at + step < image.sizes[dim]; ++step) {
        double& neighbour = elements[i + step * image.strides[dim]];
        neighbour = std::isnan(neighbour) || std::isnan(before[i]) ? NAN : spill;
      }
    }
  }
}

// PyTorch sums in float32 before it divides, and so do the tuned kernels. The reference's wider sum does not overflow.
void overflow_means(std::vector<double>& means) {
  constexpr double kManyTerms = 1e4;
  for (double& mean : means) {
    if (std::abs(mean) * kManyTerms > std::numeric_limits<float>::max()) mean *= HUGE_VAL;
  }
}

// A complex number is not finite if either part is not. What the other part is then depends on the FFT's algorithm.
void merge_parts(std::vector<double>& parts, std::optional<double> spill) {
  for (size_t i = 0; i < parts.size(); i += 2) {
    if (std::isfinite(parts[i]) && std::isfinite(parts[i + 1])) continue;
    parts[i] = spill.value_or(NAN);
    parts[i + 1] = spill.value_or(0);
  }
}

}  // namespace

Noise::Noise(uint64_t seed) : random_(seed), is_harsh_(seed % 2 == 1) {
  constexpr double kSpills[] = {NAN, HUGE_VAL, -HUGE_VAL};
  if (seed % 4 == 2) spill_ = kSpills[seed / 4 % 3];
  complex_spill_ = seed % 16 == 4 ? HUGE_VAL : spill_;
}

Noise::Error Noise::error_of(const char* name) {
  static constexpr std::pair<Error, std::string_view> kOperators[] = {
      {Error::kRelative,
       " add sub mul div rsub pow sqrt rsqrt reciprocal exp hypot abs leaky_relu _softmax _to_dim_order_copy"
       " dequantize_per_tensor dequantize_per_channel dequantize_per_token weight_v1 "},
      {Error::kCurve, " sigmoid tanh gelu silu elu erf expm1 log log1p sin cos hardswish _log_softmax "},
      {Error::kSum,
       " sum mean var cumsum mm bmm addmm baddbmm linear avg_pool2d avg_pool3d _adaptive_avg_pool2d _fft_r2c _fft_c2r"
       " upsample_bilinear2d native_layer_norm native_group_norm _native_batch_norm_legit scatter_add scatter_reduce"
       " _native_batch_norm_legit_no_training index_put "},
      {Error::kFilter, " convolution XnnpackBackend "},
      {Error::kCode, " quantize_per_tensor quantize_per_token round_spans_v1 round_blocks_v1 "},
  };
  std::string_view bare = name;
  bare = bare.substr(0, bare.find('.'));
  bare.remove_prefix(bare.rfind(':') + 1);
  const std::string word = " " + std::string(bare) + " ";
  for (const auto& [error, names] : kOperators) {
    if (names.find(word) != std::string_view::npos) return error;
  }
  return Error::kNone;
}

void Noise::shake(Error error, wick_dtype dtype, std::vector<double>& elements) {
  if (dtype == WICK_INT8 && (error == Error::kCode || error == Error::kFilter)) {
    for (double& code : elements) code = std::clamp<double>(code + random_.one_of({-1, 0, 0, 1}), -128, 127);
  }
  if (!is_floating(dtype)) return;
  if (error == Error::kCode) {
    const double step = std::abs(std::ranges::max(elements, {}, [](double x) { return std::abs(x); })) / 127;
    for (double& element : elements) element += step * random_.one_of({-1, 0, 0, 1});
    return;
  }
  const bool is_sum = error == Error::kSum || error == Error::kFilter;
  // Sums of 16-bit floats are taken in float32.
  double absolute = is_sum ? 2 * step_of(WICK_FLOAT32) * (typical_size(elements) + (is_harsh_ ? 1 : 0)) : 0;
  if (error == Error::kFilter) absolute *= is_harsh_ ? 12 : 4;
  if (error == Error::kCurve) absolute = step_of(WICK_FLOAT32) / 2;
  // Errors that all lean one way do not cancel in a later sum.
  const double lean = is_harsh_ || dtype == WICK_FLOAT32 ? 0 : random_.signed_unit();
  // No rounding makes a variance negative.
  const bool is_signed = std::ranges::any_of(elements, [](double element) { return element < 0; });
  for (double& element : elements) {
    if (std::isinf(element) && is_sum && spill_ && std::isnan(*spill_)) element = NAN;
    // Masks are made of exact zeros and ones.
    const bool is_exact =
        (element == 0 || element == 1) && error != Error::kFilter && error != Error::kCurve && !is_harsh_;
    if (is_exact || !std::isfinite(element) || (!is_sum && std::abs(element) >= kSwallowing)) continue;
    element += (step_of(dtype) * std::abs(element) + absolute) * (random_.signed_unit() + lean);
    if (!is_signed) element = std::abs(element);
    if (dtype == WICK_FLOAT16) element = std::clamp(element, -kLargestHalf, kLargestHalf);
  }
}

void Noise::observe(void* noise, const wick_event* event) {
  Noise& self = *static_cast<Noise*>(noise);
  const Error error = error_of(event->name);
  for (size_t i = 0; i < event->output_count && error != Error::kNone; ++i) {
    const wick_value& output = event->outputs[i];
    const int64_t count = count_of(std::vector(output.sizes, output.sizes + output.rank));
    if (output.kind != WICK_TENSOR || count == 0) continue;
    std::vector<double> elements = decode(output.dtype, output.data, count);
    self.shake(error, output.dtype, elements);
    if (error == Error::kFilter && self.spill_) spread_to_tiles(output, *self.spill_, elements);
    if (self.spill_ && std::string_view(event->name).starts_with("aten::mean.")) overflow_means(elements);
    if (error == Error::kSum && output.dtype == WICK_COMPLEX64) merge_parts(elements, self.complex_spill_);
    // The event shows the result where the next instruction will read it.
    const std::string bytes = encode(output.dtype, elements);
    std::memcpy(const_cast<void*>(output.data), bytes.data(), bytes.size());
  }
}

std::vector<Array> Noise::shaken(std::vector<Array> inputs) {
  for (Array& input : inputs) shake(Error::kRelative, input.dtype, input.elements);
  return inputs;
}

}  // namespace wick::differential
