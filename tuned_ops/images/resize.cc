// Filtered resizing. Mixing rows takes whole vectors and mixing columns does not, so the columns are mixed where there
// are fewer rows: before the image grows, or after it has shrunk.
#include <algorithm>

#include "kernels/pixels/mix.h"
#include "portable_ops/nn/filters.h"
#include "portable_ops/reduce/lanes.h"
#include "tuned_ops/images/planes.h"

namespace wick::tuned {
namespace {

using ops::Filter;
using ops::lane_length;
using Scale = std::optional<double>;
using Table = ops::FilterTable<float>;

void mix_columns(const Table& across, const float* row, Index count, float* out) {
  for (Index i = 0; i < count; ++i) {
    const float* weights = across.weights_of(i);
    const float* pixels = row + across.taps[i].first;
    float sum = 0;
    for (Index tap = 0; tap < across.taps[i].count; ++tap) sum += weights[tap] * pixels[tap];
    out[i] = sum;
  }
}

void mix_rows(const Table& down, Index row, const float* plane, Index width, float* out) {
  const ops::Taps taps = down.taps[row];
  pixels::mix(plane + taps.first * width, width, {down.weights_of(row), static_cast<size_t>(taps.count)}, width, out);
}

int64_t line_floats(const Tensor& x, const Tensor& out) {
  return std::max<int64_t>(lane_length(x, 3),
                           int64_t{std::min(lane_length(x, 2), lane_length(out, 2))} * lane_length(out, 3));
}

Status filter_planes(Context& ctx, Filter filter, const Tensor& x, bool align_corners, Scale height, Scale width,
                     Tensor& out) {
  Table across;
  Table down;
  PerWorker<float> lines;
  WICK_TRY(across.build(ctx, filter, {x.size(3), out.size(3), width}, align_corners));
  WICK_TRY(down.build(ctx, filter, {x.size(2), out.size(2), height}, align_corners));
  WICK_TRY(ctx.scratch_per_worker(lines, line_floats(x, out)));
  const Index rows = out.size(2);
  const Index columns = out.size(3);
  ctx.workers.for_ranges(x.size(0) * x.size(1), rows * columns, [&](Index begin, Index end, int worker) {
    for (Index number = begin; number < end; ++number) {
      const float* plane = x.data<float>() + number * x.size(2) * x.size(3);
      float* results = out.data<float>() + number * rows * columns;
      float* line = lines[worker];
      if (rows < x.size(2)) {
        for (Index row = 0; row < rows; ++row) {
          mix_rows(down, row, plane, x.size(3), line);
          mix_columns(across, line, columns, results + row * columns);
        }
      } else {
        for (Index row = 0; row < x.size(2); ++row)
          mix_columns(across, plane + row * x.size(3), columns, line + row * columns);
        for (Index row = 0; row < rows; ++row) mix_rows(down, row, line, columns, results + row * columns);
      }
    }
  });
  return Status::kOk;
}

template <Filter kFilter>
void prepare(Needs& needs, const Tensor& x, IntList, bool, Scale height, Scale width, const Tensor& out) {
  ops::reserve_filter_table(needs, kFilter, {lane_length(x, 3), lane_length(out, 3), width}, sizeof(float));
  ops::reserve_filter_table(needs, kFilter, {lane_length(x, 2), lane_length(out, 2), height}, sizeof(float));
  needs.scratch_per_worker<float>(line_floats(x, out));
}

template <Filter kFilter>
Status filtered(Context& ctx, const Tensor& x, IntList size, bool align_corners, Scale height, Scale width,
                Tensor& out) {
  if (!are_planes(x, out) || size.size() != 2) return kDeclined;
  WICK_TRY(resize_planes(ctx, x, size[0], size[1], out));
  return filter_planes(ctx, kFilter, x, align_corners, height, width, out);
}

void prepare_vec(Needs& needs, const Tensor& x, std::optional<IntList>, bool, std::optional<DoubleList>,
                 const Tensor& out) {
  prepare<Filter::kLinear>(needs, x, {}, false, {}, {}, out);
}

Status bilinear_vec(Context& ctx, const Tensor& x, std::optional<IntList> size, bool align_corners,
                    std::optional<DoubleList> scales, Tensor& out) {
  if (size && !scales) return filtered<Filter::kLinear>(ctx, x, *size, align_corners, {}, {}, out);
  if (size || !scales || scales->size() != 2 || !are_planes(x, out)) return kDeclined;
  const auto scaled = [&](int dim) {
    return truncate_to<int64_t>(static_cast<double>(x.size(dim)) * (*scales)[dim - 2]);
  };
  WICK_TRY(resize_planes(ctx, x, scaled(2), scaled(3), out));
  return filter_planes(ctx, Filter::kLinear, x, align_corners, scales->front(), scales->back(), out);
}

using enum Filter;

}  // namespace

WICK_PORTABLE_RECORD(upsample_bilinear_vec);
WICK_PORTABLE_RECORD(upsample_bilinear);
WICK_PORTABLE_RECORD(upsample_bilinear_aa);
WICK_PORTABLE_RECORD(upsample_bicubic_aa);

WICK_TUNED_OP(tuned_bilinear_vec, "aten::upsample_bilinear2d.vec_out", wickop_upsample_bilinear_vec, bilinear_vec,
              prepare_vec);
WICK_TUNED_OP(tuned_bilinear, "aten::upsample_bilinear2d.out", wickop_upsample_bilinear, filtered<kLinear>,
              prepare<kLinear>);
WICK_TUNED_OP(tuned_bilinear_aa, "aten::_upsample_bilinear2d_aa.out", wickop_upsample_bilinear_aa,
              filtered<kAntialiasedLinear>, prepare<kAntialiasedLinear>);
WICK_TUNED_OP(tuned_bicubic_aa, "aten::_upsample_bicubic2d_aa.out", wickop_upsample_bicubic_aa,
              filtered<kAntialiasedCubic>, prepare<kAntialiasedCubic>);

}  // namespace wick::tuned
