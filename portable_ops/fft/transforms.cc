#include "portable_ops/fft/transforms.h"

#include <algorithm>

#include "portable_ops/support/copy.h"
#include "portable_ops/support/dispatch.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

using enum ScalarType;

constexpr DtypeSet kWide = kFloat64 | kComplex128;
constexpr DtypeSet kNarrow = kFloat16 | kBFloat16 | kComplex32;  // These pass through float32 in scratch.

// The tests of the build's dtypes let the linker drop the second engine and the converters from firmware.
bool is_wide(const Tensor& tensor) { return (kWide & kBuiltDtypes).has(tensor.dtype()); }
bool is_narrow(const Tensor& tensor) { return (kNarrow & kBuiltDtypes).has(tensor.dtype()); }

const fft::Engine& engine_for(const Fourier& fourier, const Tensor& x) {
  return is_wide(x) ? fft::kPlainDouble : fourier.float_engine;
}

// The transform along one of the listed dimensions.
struct Step {
  fft::Kind kind;
  int axis;
  fft::Extent extent;  // From the bounds, so that each step finds its tables in the same place in every call.
};

// Real samples are read in the first step or written in the last.
Step step_of(const Fourier& fourier, Index number, const Tensor& x, const Tensor& out) {
  const bool inverse = fourier.kind == fft::Kind::kInverse || writes_reals(fourier.kind);
  const Index last = fourier.dims.size() - 1;
  const Index position = inverse ? number : last - number;
  const fft::Kind kind = position == last ? fourier.kind : inverse ? fft::Kind::kInverse : fft::Kind::kForward;
  const int64_t dim = fourier.dims[position];
  const int axis = static_cast<int>(dim < 0 ? dim + x.rank() : dim);
  const Tensor& signal = writes_reals(kind) ? out : x;
  const int32_t* bounds = signal.layout().bounds.data();  // Null in prepare, where the sizes are the bounds.
  const auto longest = static_cast<int32_t>(bounds != nullptr ? bounds[axis] : signal.size(axis));
  return {kind, axis, fft::extent_of(kind, longest, signal.is_dynamic())};
}

// The complex steps before a real one cannot work in the output, which is smaller.
bool needs_intermediate(const Fourier& fourier) { return writes_reals(fourier.kind) && fourier.dims.size() > 1; }

int64_t computed_bytes(const Tensor& tensor) {
  return int64_t{tensor.numel()} * element_size(compute_type(tensor.dtype()));
}

Status take_scratch_like(Context& ctx, const Tensor& tensor, View& view) {
  std::byte* data = nullptr;
  WICK_TRY(ctx.scratch(data, computed_bytes(tensor)));
  view = View(compute_type(tensor.dtype()), data, tensor.sizes());
  return Status::kOk;
}

Status check_dtypes(Context& ctx, fft::Kind kind, const Tensor& x, const Tensor& out) {
  constexpr DtypeSet kSamples = kFloats - kFloat8s;
  WICK_TRY(check_dtype(ctx, "the input", x, reads_reals(kind) ? kSamples : kComplexes));
  WICK_TRY(check_dtype(ctx, "the output", out, writes_reals(kind) ? kSamples : kComplexes));
  WICK_CHECK(ctx, is_wide(x) == is_wide(out), "cannot transform {} into {}", x.dtype(), out.dtype());
  return Status::kOk;
}

Status resize_output(Context& ctx, const Fourier& fourier, const Tensor& x, int64_t real_length, Tensor& out) {
  uint32_t listed = 0;
  WICK_TRY(dim_mask(ctx, fourier.dims, x.rank(), listed));
  WICK_CHECK(ctx, listed == 0 ? is_complex(fourier.kind) : x.rank() > 0, "cannot transform dimensions {} of shape {}",
             fourier.dims, x.sizes());
  Dims shape(x.sizes());
  int axis = 0;
  for (const int64_t dim : fourier.dims) {
    WICK_TRY(wrap_dim(ctx, dim, x.rank(), axis));
    WICK_CHECK(ctx, x.size(axis) > 0, "dimension {} of shape {} has no points to transform", dim, x.sizes());
  }
  if (fourier.kind == fft::Kind::kRealToHalf) shape[axis] = fft::half_bins(shape[axis]);
  if (fourier.kind == fft::Kind::kHalfToReal) {
    WICK_CHECK(ctx, real_length > 0 && real_length <= INT32_MAX && real_length / 2 < shape[axis],
               "cannot make {} samples from {} bins", real_length, shape[axis]);
    shape[axis] = static_cast<Index>(real_length);
  }
  return out.resize(shape, ctx.error);
}

Status run_step(Context& ctx, const fft::Engine& engine, const Step& step, fft::Normalization normalization,
                const Tensor& from, Tensor& to) {
  int64_t* built_for = nullptr;
  std::byte* tables = nullptr;
  std::byte* work = nullptr;
  WICK_TRY(ctx.kept(built_for, 1));
  WICK_TRY(ctx.kept(tables, step.extent.tables * engine.complex_bytes));
  Context borrower = ctx;
  WICK_TRY(borrower.scratch(work, engine.work_size(step.extent.buffer, ctx.workers.count()) * engine.complex_bytes));
  const Index length = (writes_reals(step.kind) ? to : from).size(step.axis);
  engine.run({step.kind, normalization, length, step.axis, to.sizes(), from.data(), from.strides().data(), to.data(),
              to.strides().data()},
             {built_for, tables, work}, ctx.workers);
  return Status::kOk;
}

}  // namespace

Status check_normalization(Context& ctx, int64_t normalization) {
  WICK_CHECK(ctx, normalization >= 0 && normalization <= 2, "the normalization is {}, not 0, 1 or 2", normalization);
  return Status::kOk;
}

void Fourier::prepare(Needs& needs, const Tensor& x, const Tensor& out) const {
  if (x.rank() != out.rank() || dims.size() > x.rank()) return;
  for (const int64_t dim : dims) {
    if (dim < -x.rank() || dim >= x.rank()) return;
  }
  if (is_narrow(x)) needs.scratch<std::byte>(computed_bytes(x));
  if (is_narrow(out)) needs.scratch<std::byte>(computed_bytes(out));
  if (needs_intermediate(*this)) needs.scratch<std::byte>(computed_bytes(x));

  const fft::Engine& engine = engine_for(*this, x);
  int64_t buffer = 0;
  for (Index number = 0; number < dims.size(); ++number) {
    const fft::Extent extent = step_of(*this, number, x, out).extent;
    needs.kept<int64_t>(1);
    needs.kept<std::byte>(extent.tables * engine.complex_bytes);
    buffer = std::max(buffer, extent.buffer);
  }
  needs.scratch<std::byte>(engine.work_size(buffer, needs.workers()) * engine.complex_bytes);
}

Status Fourier::run(Context& ctx, const Tensor& x, int64_t normalization, int64_t real_length, Tensor& out) const {
  WICK_TRY(check_dtypes(ctx, kind, x, out));
  WICK_TRY(check_normalization(ctx, normalization));
  WICK_CHECK(ctx, &x != &out, "the input and the output are the same tensor");
  WICK_TRY(resize_output(ctx, *this, x, real_length, out));
  if (out.numel() == 0) return Status::kOk;

  View from(x);
  View result(out);
  if (is_narrow(x)) {
    WICK_TRY(take_scratch_like(ctx, x, from));
    WICK_TRY(copy_into(ctx, from, x));
  }
  if (is_narrow(out)) WICK_TRY(take_scratch_like(ctx, out, result));
  View intermediate(result);
  if (needs_intermediate(*this)) WICK_TRY(take_scratch_like(ctx, x, intermediate));

  for (Index number = 0; number < dims.size(); ++number) {
    View& to = number == dims.size() - 1 ? result : intermediate;
    WICK_TRY(run_step(ctx, engine_for(*this, x), step_of(*this, number, x, out),
                      static_cast<fft::Normalization>(normalization), from, to));
    from = to;
  }
  return is_narrow(out) ? copy_into(ctx, out, from) : Status::kOk;
}

}  // namespace wick::ops
