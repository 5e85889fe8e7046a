// Embeddings and matrix products whose weights stay quantized in memory, and are decoded as they are used.
#include <algorithm>
#include <optional>

#include "portable_ops/matrix/product.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr DtypeSet kDecodedDtypes = computed_as<float>();

// A matrix of 2, 4 or 8-bit codes. Each row is cut into groups, which have a scale and perhaps a zero point each.
struct Weights {
  Index rows() const { return codes.size(0); }
  int64_t columns() const { return int64_t{codes.size(1)} * (8 / bits); }
  Index groups() const { return scales.rank() == 2 ? scales.size(1) : 1; }

  Status check(Context& ctx) const {
    const DtypeSet code_dtypes = bits == 8 ? ScalarType::kUInt8 | ScalarType::kInt8 : ScalarType::kUInt8;
    WICK_TRY(check_dtype(ctx, "the weight", codes, code_dtypes));
    WICK_TRY(check_dtype(ctx, "the scales", scales, kFloats));
    WICK_CHECK(
        ctx,
        codes.rank() == 2 && (scales.rank() == 1 || scales.rank() == 2) && scales.size(0) == rows() && groups() > 0,
        "weight {} must be a matrix with scales for each row, but they are {}", codes.sizes(), scales.sizes());
    if (zero_points == nullptr) return Status::kOk;
    WICK_CHECK(ctx, same_shape(zero_points->sizes(), scales.sizes()), "the zero points are {}, but the scales are {}",
               zero_points->sizes(), scales.sizes());
    return check_dtype(ctx, "the zero points", *zero_points, kReals);
  }

  void decode(Index row, Index first_column, Index count, float* to, Index to_step) const {
    const Index group_size = divide_up(static_cast<Index>(columns()), groups());
    const uint8_t* const bytes = codes.data<uint8_t>() + row * codes.stride(0);
    for (Index done = 0; done < count;) {
      const Index group = (first_column + done) / group_size;
      const float scale = parameter(scales, row, group);
      const float zero_point = zero_points != nullptr ? parameter(*zero_points, row, group) : 0;
      for (const Index end = std::min(count, (group + 1) * group_size - first_column); done < end; ++done) {
        to[done * to_step] = (static_cast<float>(code(bytes, first_column + done)) - zero_point) * scale;
      }
    }
  }

  int code(const uint8_t* row, Index column) const {
    const Index step = codes.stride(1);
    // The first of a byte's codes is in its high bits if there are two, and in its low bits if there are four.
    if (bits == 4) return (row[column / 2 * step] >> (column % 2 == 0 ? 4 : 0) & 15) - 8;
    if (bits == 2) return (row[column / 4 * step] >> (column % 4 * 2) & 3) - 2;
    return codes.dtype() == ScalarType::kInt8 ? static_cast<int8_t>(row[column * step]) : row[column * step];
  }

  static float parameter(const Tensor& table, Index row, Index group) {
    return read<float>(lane_of(table, table.rank() - 1, row * table.stride(0)), group);
  }

  const Tensor& codes;
  const Tensor& scales;
  const Tensor* zero_points;
  int bits = 8;
};

Status check_result(Context& ctx, std::optional<ScalarType> dtype, const Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the result", out, dtype.value_or(out.dtype())));
  return check_dtype(ctx, "the result", out, kDecodedDtypes);
}

Status look_up(Context& ctx, const Weights& weights, const Tensor& indices, std::optional<ScalarType> dtype,
               Tensor& out) {
  WICK_TRY(weights.check(ctx));
  WICK_CHECK(ctx, weights.columns() % weights.groups() == 0, "rows of {} weights cannot have {} equal groups",
             weights.columns(), weights.groups());
  WICK_TRY(check_dtype(ctx, "the indices", indices, ScalarType::kInt32 | ScalarType::kInt64));
  WICK_TRY(check_result(ctx, dtype, out));
  WICK_TRY(out.resize(Dims(indices.sizes()).push_back(weights.columns()), ctx.error));
  for (Index i = 0; i < indices.numel(); ++i) {
    const auto row = read<int64_t>(lane_of(indices), i);
    WICK_CHECK(ctx, row >= 0 && row < weights.rows(), "index {} is out of range for {} rows", row, weights.rows());
  }
  const Index width = out.size(out.rank() - 1);
  ctx.workers.for_ranges(indices.numel(), width, [&](Index begin, Index end, int /*worker*/) {
    float block[kBlockLength<float>];
    for (Index i = begin; i < end; ++i) {
      const auto row = static_cast<Index>(read<int64_t>(lane_of(indices), i));
      for (Index done = 0; done < width; done += kBlockLength<float>) {
        const Index count = std::min(width - done, kBlockLength<float>);
        weights.decode(row, done, count, block, 1);
        convert(lane_of(out).from(i * width + done), block, count);
      }
    }
  });
  return Status::kOk;
}

// out = x × weights, or x × weights^T.
Status multiply_by_weights(Context& ctx, const Tensor& x, const Weights& weights, bool transposed,
                           std::optional<ScalarType> dtype, Tensor& out) {
  WICK_TRY(weights.check(ctx));
  WICK_TRY(check_dtype(ctx, "the input", x, kDecodedDtypes));
  WICK_TRY(check_result(ctx, dtype, out));
  WICK_CHECK(ctx, x.rank() == 2 && x.size(1) == weights.codes.size(transposed ? 1 : 0),
             "input {} does not fit weight {}", x.sizes(), weights.codes.sizes());
  WICK_TRY(out.resize(Dims{x.size(0), weights.codes.size(transposed ? 0 : 1)}, ctx.error));
  return multiply(ctx, Matrices(out), Matrices(x), [&](const Block& block) {
    auto* const to = reinterpret_cast<float*>(block.first_row.data);
    if (transposed) {
      for (Index j = 0; j < block.columns; ++j)
        weights.decode(block.left + j, block.top, block.rows, to + j, block.stride);
    } else {
      for (Index i = 0; i < block.rows; ++i)
        weights.decode(block.top + i, block.left, block.columns, to + i * block.stride, 1);
    }
  });
}

template <bool kTransposed>
void prepare_mixed(Needs& needs, const Tensor& x, const Tensor& weight) {
  prepare_product(needs, ScalarType::kFloat32,
                  {size_from_end(x, 2), size_from_end(weight, kTransposed ? 2 : 1), size_from_end(x, 1)});
}

template <int kBits>
Status embedding_as(Context& ctx, const Tensor& weight, const Tensor& scales, const Tensor* zero_points,
                    int64_t /*low*/, int64_t /*high*/, const Tensor& indices, std::optional<ScalarType> dtype,
                    Tensor& out) {
  return look_up(ctx, {weight, scales, zero_points, kBits}, indices, dtype, out);
}

template <int kBits>
Status embedding(Context& ctx, const Tensor& weight, const Tensor& scales, const Tensor* zero_points, int64_t /*low*/,
                 int64_t /*high*/, const Tensor& indices, Tensor& out) {
  return look_up(ctx, {weight, scales, zero_points, kBits}, indices, std::nullopt, out);
}

}  // namespace

WICK_DENSE_OP_AS(embedding_byte, "quantized_decomposed::embedding_byte.out", embedding<8>);
WICK_DENSE_OP_AS(embedding_4bit, "quantized_decomposed::embedding_4bit.out", embedding<4>);
WICK_DENSE_OP_AS(embedding_2bit, "quantized_decomposed::embedding_2bit.out", embedding<2>);
WICK_DENSE_OP_AS(embedding_byte_as, "quantized_decomposed::embedding_byte.dtype_out", embedding_as<8>);
WICK_DENSE_OP_AS(embedding_4bit_as, "quantized_decomposed::embedding_4bit.dtype_out", embedding_as<4>);
WICK_DENSE_OP_AS(embedding_2bit_as, "quantized_decomposed::embedding_2bit.dtype_out", embedding_as<2>);

Status mixed_mm(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& scales, const Tensor* zero_points,
                Tensor& out) {
  return multiply_by_weights(ctx, x, {weight, scales, zero_points}, false, x.dtype(), out);
}
WICK_OP(mixed_mm, "quantized_decomposed::mixed_mm.out", prepare_mixed<false>);

Status mixed_linear(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor& scales,
                    const Tensor* zero_points, std::optional<ScalarType> dtype, Tensor& out) {
  return multiply_by_weights(ctx, x, {weight, scales, zero_points}, true, dtype, out);
}
WICK_OP(mixed_linear, "quantized_decomposed::mixed_linear.out", prepare_mixed<true>);

}  // namespace wick::ops
