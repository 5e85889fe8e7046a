// The weights that wick.export writes in 8 and 4 bits. Files hold these names, so no version's meaning ever changes.
#include "portable_ops/quantized/panels.h"

#include "portable_ops/support/convert.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {

using quantized::kPanelColumns;

Status read_panels(const Tensor& codes, const Tensor& scales, Shape shape, quantized::Weights& weights,
                   Diagnostic& error) {
  const bool has_nibbles = codes.dtype() == ScalarType::kUInt8;
  const bool is_bfloat = scales.dtype() == ScalarType::kBFloat16;
  WICK_REQUIRE(error, (has_nibbles || codes.dtype() == ScalarType::kInt8), kInvalidArgument,
               "the codes must be int8 or uint8, but are {}", codes.dtype());
  WICK_REQUIRE(error, is_bfloat || scales.dtype() == ScalarType::kFloat32, kInvalidArgument,
               "the scales must be float32 or bfloat16, but are {}", scales.dtype());
  WICK_REQUIRE(error,
               codes.rank() == 4 && scales.rank() == 3 && codes.numel() > 0 && scales.numel() > 0 &&
                   codes.size(2) == kPanelColumns && codes.size(3) == 4 && scales.size(0) == codes.size(0) &&
                   scales.size(2) == kPanelColumns,
               kInvalidArgument, "codes {} and scales {} are no panels", codes.sizes(), scales.sizes());
  weights = {has_nibbles ? quantized::Format::kInt4 : quantized::Format::kInt8,
             codes.size(1) * (has_nibbles ? 8 : 4),
             codes.data(),
             {scales.data(), is_bfloat, scales.size(1)}};
  WICK_REQUIRE(error, weights.depth % weights.scales.groups == 0, kInvalidArgument,
               "{} weights cannot have {} equal groups", weights.depth, weights.scales.groups);
  Index room = weights.depth;
  for (const Index size : shape.subspan(shape.empty() ? 0 : 1)) room = size > 0 ? room / size : 0;
  WICK_REQUIRE(error, !shape.empty() && room > 0 && shape[0] > 0 && divide_up(shape[0], kPanelColumns) == codes.size(0),
               kInvalidArgument, "codes {} do not hold a weight of shape {}", codes.sizes(), shape);
  return Status::kOk;
}

namespace {

Status read_weight(Context& ctx, const Tensor& codes, const Tensor& scales, IntList given, const Tensor& out,
                   Dims& shape, quantized::Weights& weights) {
  WICK_TRY(check_dtype(ctx, "the result", out, ScalarType::kFloat32));
  WICK_CHECK(ctx, given.size() <= kMaxRank, "the shape {} has too many dimensions", given);
  for (const int64_t size : given) shape.push_back(size);
  return read_panels(codes, scales, shape, weights, ctx.error);
}

Status decode_weight(Context& ctx, const Tensor& codes, const Tensor& scales, IntList given, Tensor& out) {
  Dims shape;
  quantized::Weights weights;
  WICK_TRY(read_weight(ctx, codes, scales, given, out, shape, weights));
  WICK_TRY(out.resize(shape, ctx.error));
  const Index depth = out.numel() / out.size(0);
  ctx.workers.for_ranges(out.size(0), depth, [&](Index begin, Index end, int /*worker*/) {
    for (Index i = begin; i < end; ++i) weights.decode(i, 0, depth, out.data<float>() + i * depth);
  });
  return Status::kOk;
}

Status decode_embedding(Context& ctx, const Tensor& codes, const Tensor& scales, IntList given, const Tensor& indices,
                        Tensor& out) {
  Dims shape;
  quantized::Weights weights;
  WICK_TRY(read_weight(ctx, codes, scales, given, out, shape, weights));
  WICK_CHECK(ctx, shape.rank() == 2, "the weight must be a matrix, but is {}", shape);
  WICK_TRY(check_dtype(ctx, "the indices", indices, ScalarType::kInt32 | ScalarType::kInt64));
  const Index width = shape[1];
  const Index count = indices.numel();
  WICK_TRY(out.resize(Dims(indices.sizes()).push_back(width), ctx.error));
  for (const bool writes : {false, true}) {
    for (Index i = 0; i < count; ++i) {
      const auto row = read<int64_t>(lane_of(indices), i);
      WICK_CHECK(ctx, row >= 0 && row < shape[0], "index {} is out of range for {} rows", row, shape[0]);
      if (writes) weights.decode(static_cast<Index>(row), 0, width, out.data<float>() + i * width);
    }
  }
  return Status::kOk;
}

}  // namespace

WICK_DENSE_OP(decode_weight, "wick_quantized::weight_v1.out");
WICK_DENSE_OP(decode_embedding, "wick_quantized::embedding_v1.out");

}  // namespace wick::ops
