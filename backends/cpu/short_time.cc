// The short-time transforms. All tensors are row-major.
#include <algorithm>
#include <limits>

#include "backends/cpu/fused.h"
#include "backends/cpu/lowering.h"

namespace wick::cpu {
namespace {

using ops::Dims;

// No tensor is longer, so sums of a few such numbers cannot overflow.
constexpr int64_t kLongest = std::numeric_limits<int32_t>::max();

bool is_position(int64_t number) { return number >= -kLongest && number <= kLongest; }

// An end of a Python slice.
Index clamp_position(int64_t position, Index size) {
  return static_cast<Index>(std::clamp<int64_t>(position < 0 ? position + size : position, 0, size));
}

Shape leading(Shape shape, size_t dropped) { return shape.first(shape.size() - dropped); }
Index product(Shape sizes) { return View(ScalarType::kUInt8, nullptr, sizes).numel(); }

// All but the numbers of rows and frames.
fft::Frames frames_of(const Framing& framing, const Frame& frame) {
  return {.length = static_cast<Index>(framing.length),
          .hop = static_cast<Index>(std::min(framing.hop, kLongest)),
          .window = frame.floats(framing.window),
          .normalization = framing.normalization,
          .bins_first = framing.bins_first};
}

void reserve_memory(Needs& needs, fft::Extent extent) {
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

struct FusedStft {
  fft::Extent extent() const {
    return fft::extent_of(fft::Kind::kRealToHalf, static_cast<int32_t>(op.framing.length), false);
  }
  void reserve(Needs& needs, const Frame& /*frame*/) const { reserve_memory(needs, extent()); }

  // Sets how `job` extends its signal, and gives the length that results.
  Status extend_signal(Context& ctx, const Frame& frame, fft::Analysis& job, int64_t& extended) const {
    const int64_t before = frame.integer(op.before).value_or(0);
    const int64_t after = frame.integer(op.after).value_or(0);
    WICK_CHECK(ctx, is_position(before) && is_position(after), "cannot pad by {} and {}", before, after);
    job.before = static_cast<Index>(before);
    extended = before + job.samples + after;
    const std::optional<int64_t> mirror = frame.integer(op.mirror);
    if (!mirror) return Status::kOk;

    const int64_t end = frame.integer(op.end).value_or(0);
    WICK_CHECK(ctx,
               is_position(op.start) && is_position(end) && is_position(*mirror) && *mirror < extended &&
                   std::max(-op.start, end - 1) <= 2 * *mirror,
               "{} samples cannot be reflected from {} to {} about {}", extended, op.start, end, *mirror);
    job.start = static_cast<Index>(op.start);
    job.mirror = static_cast<Index>(*mirror);
    extended = end - op.start;
    return Status::kOk;
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& signal = frame[op.signal];
    fft::Analysis job{.frames = frames_of(op.framing, frame),
                      .signal = signal.data<float>(),
                      .samples = signal.sizes().back(),
                      .fill = op.fill,
                      .bins = op.bins};
    fft::Frames& frames = job.frames;
    frames.rows = product(leading(signal.sizes(), 1));

    int64_t extended = 0;
    WICK_TRY(extend_signal(ctx, frame, job, extended));
    WICK_CHECK(ctx, extended >= frames.length && extended <= kLongest, "cannot cut frames of {} from {} samples",
               frames.length, extended);
    const IntList shape = frame.integers(op.shape);
    WICK_CHECK(ctx, shape.empty() || shape[shape.size() - 1] == extended, "cannot view rows of {} samples as {}",
               extended, shape);
    frames.count = clamp_position(op.frames_end, static_cast<Index>((extended - frames.length) / frames.hop + 1));

    Dims sizes = shape.empty() ? Dims(signal.sizes()) : Dims(shape);
    sizes.remove(sizes.rank() - 1);
    const Index half = fft::half_bins(frames.length);
    sizes.push_back(frames.bins_first ? half : frames.count).push_back(frames.bins_first ? frames.count : half);
    Tensor& out = frame.out();
    WICK_TRY(out.resize(sizes, ctx.error));
    WICK_CHECK(ctx, product(leading(sizes, 2)) == frames.rows, "cannot view {} rows as {}", frames.rows, shape);
    job.spectra = out.data<float>();

    fft::Memory memory{};
    WICK_TRY(take_memory(ctx, extent(), memory));
    if (out.numel() > 0) fft::analyze(job, memory, ctx.workers);
    return Status::kOk;
  }

  Stft op;
  WICK_OPERATOR("wick::stft", op)
};

struct FusedIstft {
  fft::Extent extent() const {
    return fft::extent_of(fft::Kind::kHalfToReal, static_cast<int32_t>(op.framing.length), false);
  }
  void reserve(Needs& needs, const Frame& /*frame*/) const { reserve_memory(needs, extent()); }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& spectra = frame[op.spectra];
    fft::Synthesis job{.frames = frames_of(op.framing, frame),
                       .spectra = spectra.data<float>(),
                       .envelope = frame.floats(op.envelope)};
    fft::Frames& frames = job.frames;
    const Index bins = spectra.size(spectra.rank() - (frames.bins_first ? 2 : 1));
    WICK_CHECK(ctx, bins == fft::half_bins(frames.length), "cannot make frames of {} samples from {} bins",
               frames.length, bins);
    frames.rows = product(leading(spectra.sizes(), 2));
    frames.count = spectra.size(spectra.rank() - (frames.bins_first ? 1 : 2));
    job.envelope_frames =
        static_cast<Index>(std::clamp<int64_t>(frame.integer(op.envelope_frames).value_or(frames.count), 0, kLongest));

    const IntList shape = frame.integers(op.shape);
    for (const int64_t size : shape) WICK_CHECK(ctx, is_position(size), "cannot add frames into shape {}", shape);
    Dims sizes(shape);
    Index& samples = sizes[sizes.rank() - 1];
    WICK_CHECK(
        ctx,
        product(leading(sizes, 1)) == frames.rows && samples >= int64_t{frames.count - 1} * frames.hop + frames.length,
        "the frames of a spectrum of shape {} do not fit shape {}", spectra.sizes(), shape);
    job.start = clamp_position(frame.integer(op.start).value_or(0), samples);
    samples = job.samples =
        std::max<Index>(clamp_position(frame.integer(op.end).value_or(samples), samples) - job.start, 0);
    Tensor& out = frame.out();
    WICK_TRY(out.resize(sizes, ctx.error));
    job.signal = out.data<float>();

    fft::Memory memory{};
    WICK_TRY(take_memory(ctx, extent(), memory));
    if (out.numel() > 0) fft::synthesize(job, memory, ctx.workers);
    return Status::kOk;
  }

  Istft op;
  WICK_OPERATOR("wick::istft", op)
};

}  // namespace

void lower_short_time(Graph& graph, Node* node) {
  if (node->as<Stft>() == nullptr && node->as<Istft>() == nullptr) return;
  report_engine(graph, *node, "cpu");
  node->as<Stft>() != nullptr ? lower(graph, node, FusedStft{*node->as<Stft>()})
                              : lower(graph, node, FusedIstft{*node->as<Istft>()});
}

}  // namespace wick::cpu
