// Linear layers and products of matrices. The second factor is transposed, as weights are.
#include "kernels/int8/steps.h"
#include "portable_ops/cortex_m/operands.h"
#include "portable_ops/support/dense.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops::cortex_m {
namespace {

struct Product {
  Index inputs;
  int8::Layer layer;  // But for its scalings.
  int8::Scaling scaling;
  int32_t weight_zero_point;
  const int32_t* biases;  // May be null.
};

// Each `rows_per_matrix` rows of `x` have their own weights.
Status multiply(Context& ctx, Product product, const Tensor& x, Index rows_per_matrix, Tensor& out) {
  int8::Layer& layer = product.layer;
  int8::Scaling* scalings = nullptr;
  WICK_TRY(ctx.scratch(scalings, layer.outputs));
  layer.scalings = scalings;
  Index done = 0;
  return codes::for_each_part(
      out.numel() / std::max<Index>(layer.outputs, 1), x, out, [&](const int8_t* row, int8_t* result) {
        // The kernels' weights have no zero point, so what that takes off goes into the bias.
        uint32_t excess = 0;
        for (Index i = 0; product.weight_zero_point != 0 && i < product.inputs; ++i) {
          excess += (row[i] - layer.input_zero_point) * product.weight_zero_point;
        }
        for (Index i = 0; i < layer.outputs; ++i) {
          scalings[i] = product.scaling;
          scalings[i].bias = static_cast<int32_t>((product.biases != nullptr ? product.biases[i] : 0) - excess);
        }
        int8::fastest::linear(product.inputs, layer, row, result);
        if (++done == rows_per_matrix) {
          layer.weights += layer.outputs * product.inputs;
          done = 0;
        }
      });
}

void prepare_linear(Needs& needs, const Tensor& /*x*/, const Tensor& weight) {
  if (weight.rank() == 2) needs.scratch<int8::Scaling>(weight.size(0));
}

// `kernel_sums` has the bias and the input's offset in it. The bounds come in this order here only.
Status linear(Context& ctx, const Tensor& x, const Tensor& weight, const Tensor* bias, const Tensor* kernel_sums,
              int64_t input_offset, int64_t weight_offset, int64_t output_zero_point, IntList multipliers,
              IntList shifts, int64_t high, int64_t low, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, ScalarType::kInt8));
  WICK_TRY(codes::check_codes(ctx, "the weight", weight, 2));
  WICK_CHECK(ctx, x.rank() > 0 && x.size(x.rank() - 1) == weight.size(1), "the weight {} does not fit the input {}",
             weight.sizes(), x.sizes());
  WICK_CHECK(ctx, multipliers.size() == 1 && shifts.size() == 1, "it takes one multiplier and one shift, not {} and {}",
             multipliers, shifts);
  Product product{weight.size(1), {weight.data<int8_t>(), nullptr, weight.size(0)}};
  WICK_TRY(read_numbers(ctx, "the bias", kernel_sums != nullptr ? kernel_sums : bias, weight.size(0), product.biases));
  WICK_TRY(read_offset(ctx, kernel_sums != nullptr ? 0 : input_offset, product.layer.input_zero_point));
  WICK_TRY(read_offset(ctx, weight_offset, product.weight_zero_point));
  WICK_TRY(read_scaling(ctx, multipliers[0], shifts[0], 0, product.scaling));
  WICK_TRY(codes::read_output(ctx, output_zero_point, low, high, product.layer.output));
  WICK_TRY(codes::resize_codes(ctx, out, Dims(x.sizes()).remove(x.rank() - 1).push_back(weight.size(0))));
  return multiply(ctx, product, x, 0, out);
}

void prepare_batch(Needs& needs, const Tensor& /*a*/, int64_t /*a_offset*/, const Tensor& b) {
  if (b.rank() == 3) needs.scratch<int8::Scaling>(b.size(1));
}

// The schema calls the offsets zero points.
Status batch_matmul(Context& ctx, const Tensor& a, int64_t a_offset, const Tensor& b, int64_t b_offset,
                    int64_t output_zero_point, int64_t multiplier, int64_t shift, const Tensor& /*scratch*/,
                    Tensor& out) {
  WICK_TRY(codes::check_codes(ctx, "the first factor", a, 3));
  WICK_TRY(codes::check_codes(ctx, "the second factor", b, 3));
  WICK_CHECK(ctx, a.size(0) == b.size(0) && a.size(2) == b.size(2), "cannot multiply {} by the transposes of {}",
             a.sizes(), b.sizes());
  Product product{a.size(2), {b.data<int8_t>(), nullptr, b.size(1)}};
  WICK_TRY(read_offset(ctx, a_offset, product.layer.input_zero_point));
  WICK_TRY(read_offset(ctx, b_offset, product.weight_zero_point));
  WICK_TRY(read_scaling(ctx, multiplier, shift, 0, product.scaling));
  WICK_TRY(codes::read_output(ctx, output_zero_point, INT8_MIN, INT8_MAX, product.layer.output));
  WICK_TRY(codes::resize_codes(ctx, out, Dims{a.size(0), a.size(1), b.size(1)}));
  return multiply(ctx, product, a, a.size(1), out);
}

}  // namespace

WICK_DENSE_OP_AS(cortex_m_linear, "cortex_m::quantized_linear.out", linear, prepare_linear);
WICK_DENSE_OP_AS(cortex_m_batch_matmul, "cortex_m::quantized_batch_matmul.out", batch_matmul, prepare_batch);

}  // namespace wick::ops::cortex_m
