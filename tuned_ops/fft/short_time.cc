// The fused short-time transforms that the optimizer's audio passes emit. All tensors are row-major.
#include <algorithm>
#include <limits>

#include "kernels/fft/tuned.h"
#include "portable_ops/fft/transforms.h"
#include "portable_ops/support/shapes.h"

namespace wick::tuned {
namespace {

using ops::Dims;

// No tensor is longer, so sums of a few such numbers cannot overflow.
constexpr int64_t kLongest = std::numeric_limits<int32_t>::max();

bool are_positions(IntList numbers) {
  for (const int64_t number : numbers) {
    if (number < -kLongest || number > kLongest) return false;
  }
  return true;
}

// An end of a Python slice.
Index clamp_position(int64_t position, Index size) {
  return static_cast<Index>(std::clamp<int64_t>(position < 0 ? position + size : position, 0, size));
}

Shape leading(Shape shape, size_t dropped) { return shape.first(shape.size() - dropped); }
Index product(Shape sizes) { return View(ScalarType::kUInt8, nullptr, sizes).numel(); }

Status check_dense(Context& ctx, const char* role, const Tensor& tensor, ScalarType dtype, int least_rank) {
  WICK_TRY(ops::check_dtype(ctx, role, tensor, dtype));
  WICK_CHECK(ctx, tensor.rank() >= least_rank && tensor.is_row_major(),
             "{} has shape {}, but must be row-major and of rank {} or more", role, tensor.sizes(), least_rank);
  return Status::kOk;
}

Status take_weights(Context& ctx, const char* role, const Tensor* tensor, Index length, const float*& weights) {
  weights = nullptr;
  if (tensor == nullptr) return Status::kOk;
  WICK_TRY(check_dense(ctx, role, *tensor, ScalarType::kFloat32, 0));
  WICK_CHECK(ctx, tensor->numel() == length, "{} has shape {}, but frames have {} samples", role, tensor->sizes(),
             length);
  weights = tensor->data<float>();
  return Status::kOk;
}

// Fills in all but the numbers of rows and frames.
Status describe_frames(Context& ctx, int64_t length, int64_t hop, const Tensor* window, int64_t normalization,
                       bool bins_first, fft::Frames& frames) {
  WICK_CHECK(ctx, length > 0 && length <= kLongest && hop > 0 && hop <= kLongest,
             "cannot use frames of {} samples with a hop of {}", length, hop);
  WICK_TRY(ops::check_normalization(ctx, normalization));
  frames = {.length = static_cast<Index>(length),
            .hop = static_cast<Index>(hop),
            .normalization = static_cast<fft::Normalization>(normalization),
            .bins_first = bins_first};
  return take_weights(ctx, "the window", window, frames.length, frames.window);
}

template <fft::Kind kKind>
fft::Extent extent_for(int64_t length) {
  return fft::extent_of(kKind, static_cast<int32_t>(std::clamp<int64_t>(length, 1, kLongest)), false);
}

template <fft::Kind kKind>
void prepare(Needs& needs, int64_t length) {
  const fft::Extent extent = extent_for<kKind>(length);
  needs.kept<int64_t>(1);
  needs.kept<float>(2 * extent.tables);
  needs.scratch<float>(fft::frames_work_size(extent.buffer, needs.workers()));
}

Status take_memory(Context& ctx, fft::Extent extent, fft::Memory& memory) {
  float* tables = nullptr;
  float* work = nullptr;
  WICK_TRY(ctx.kept(memory.built_for, 1));
  WICK_TRY(ctx.kept(tables, 2 * extent.tables));
  WICK_TRY(ctx.scratch(work, fft::frames_work_size(extent.buffer, ctx.workers.count())));
  memory.tables = tables;
  memory.work = work;
  return Status::kOk;
}

// Sets how `job` extends its signal, and gives the length that results.
Status extend_signal(Context& ctx, IntList padding, IntList reflection, fft::Analysis& job, int64_t& extended) {
  WICK_CHECK(ctx, padding.size() == 2 && are_positions(padding), "cannot pad by {}", padding);
  job.before = static_cast<Index>(padding[0]);
  extended = padding[0] + job.samples + padding[1];
  if (reflection.empty()) return Status::kOk;

  WICK_CHECK(ctx,
             reflection.size() == 3 && are_positions(reflection) && reflection[2] < extended &&
                 std::max(-reflection[0], reflection[1] - 1) <= 2 * reflection[2],
             "{} samples cannot be reflected with the start, end and mirror {}", extended, reflection);
  job.start = static_cast<Index>(reflection[0]);
  job.mirror = static_cast<Index>(reflection[2]);
  extended = reflection[1] - reflection[0];
  return Status::kOk;
}

}  // namespace

// In this order: pads the last dimension of `signal` with `fill`; unless `reflection` is empty, takes the positions
// from its first number up to its second, reflected about 0 and its third; views that as `shape`, unless it is empty;
// cuts frames, and keeps those of the slice [:frames_end]; windows and transforms them. `bins` is an fft::Bins.
Status stft(Context& ctx, int64_t length, int64_t hop, const Tensor* window, int64_t normalization, bool bins_first,
            const Tensor& signal, IntList padding, double fill, IntList reflection, IntList shape, int64_t frames_end,
            int64_t bins, Tensor& out) {
  fft::Analysis job{.fill = static_cast<float>(fill), .bins = static_cast<fft::Bins>(bins)};
  WICK_TRY(describe_frames(ctx, length, hop, window, normalization, bins_first, job.frames));
  WICK_TRY(check_dense(ctx, "the signal", signal, ScalarType::kFloat32, 1));
  job.signal = signal.data<float>();
  job.samples = signal.sizes().back();
  job.frames.rows = product(leading(signal.sizes(), 1));

  int64_t extended = 0;
  WICK_TRY(extend_signal(ctx, padding, reflection, job, extended));
  WICK_CHECK(ctx, extended >= length && extended <= kLongest, "cannot cut frames of {} from {} samples", length,
             extended);
  WICK_CHECK(ctx, shape.empty() || shape[shape.size() - 1] == extended, "cannot view rows of {} samples as {}",
             extended, shape);
  job.frames.count = clamp_position(frames_end, static_cast<Index>((extended - length) / hop + 1));

  Dims sizes = shape.empty() ? Dims(signal.sizes()) : Dims(shape);
  sizes.remove(sizes.rank() - 1);
  const Index half = fft::half_bins(job.frames.length);
  sizes.push_back(bins_first ? half : job.frames.count).push_back(bins_first ? job.frames.count : half);
  WICK_TRY(out.resize(sizes, ctx.error));
  WICK_TRY(check_dense(ctx, "the output", out,
                       job.bins == fft::Bins::kComplex ? ScalarType::kComplex64 : ScalarType::kFloat32, 2));
  WICK_CHECK(ctx, product(leading(sizes, 2)) == job.frames.rows, "cannot view {} rows as {}", job.frames.rows, shape);
  job.spectra = out.data<float>();

  fft::Memory memory{};
  WICK_TRY(take_memory(ctx, extent_for<fft::Kind::kRealToHalf>(length), memory));
  if (out.numel() > 0) fft::analyze(job, memory, ctx.workers);
  return Status::kOk;
}
WICK_OP(stft, "wick::stft", prepare<fft::Kind::kRealToHalf>);

// Transforms each frame back, windows it and adds it into zeros of `shape`; divides by the like sum of `envelope`, if
// there is one, over `envelope_frames` or else as many frames; and gives the slice [start:end] of the last dimension.
Status istft(Context& ctx, int64_t length, int64_t hop, const Tensor* window, int64_t normalization, bool bins_first,
             const Tensor& spectra, const Tensor* envelope, std::optional<int64_t> envelope_frames, IntList shape,
             std::optional<int64_t> start, std::optional<int64_t> end, Tensor& out) {
  fft::Synthesis job{};
  WICK_TRY(describe_frames(ctx, length, hop, window, normalization, bins_first, job.frames));
  WICK_TRY(take_weights(ctx, "the envelope", envelope, job.frames.length, job.envelope));
  WICK_TRY(check_dense(ctx, "the spectrum", spectra, ScalarType::kComplex64, 2));
  const Index bins = spectra.size(spectra.rank() - (bins_first ? 2 : 1));
  WICK_CHECK(ctx, bins == fft::half_bins(job.frames.length) && hop <= length,
             "cannot overlap frames of {} samples from {} bins with a hop of {}", length, bins, hop);
  job.spectra = spectra.data<float>();
  job.frames.rows = product(leading(spectra.sizes(), 2));
  job.frames.count = spectra.size(spectra.rank() - (bins_first ? 1 : 2));
  job.envelope_frames =
      static_cast<Index>(std::clamp<int64_t>(envelope_frames.value_or(job.frames.count), 0, kLongest));

  WICK_CHECK(ctx, !shape.empty() && shape.size() <= kMaxRank && are_positions(shape), "cannot add frames into shape {}",
             shape);
  Dims sizes(shape);
  Index& samples = sizes[sizes.rank() - 1];
  WICK_CHECK(ctx, product(leading(sizes, 1)) == job.frames.rows && samples >= (job.frames.count - 1) * hop + length,
             "the frames of a spectrum of shape {} do not fit shape {}", spectra.sizes(), shape);
  job.start = clamp_position(start.value_or(0), samples);
  samples = job.samples = std::max<Index>(clamp_position(end.value_or(samples), samples) - job.start, 0);
  WICK_TRY(out.resize(sizes, ctx.error));
  WICK_TRY(check_dense(ctx, "the output", out, ScalarType::kFloat32, 1));
  job.signal = out.data<float>();

  fft::Memory memory{};
  WICK_TRY(take_memory(ctx, extent_for<fft::Kind::kHalfToReal>(length), memory));
  if (out.numel() > 0) fft::synthesize(job, memory, ctx.workers);
  return Status::kOk;
}
WICK_OP(istft, "wick::istft", prepare<fft::Kind::kHalfToReal>);

}  // namespace wick::tuned
