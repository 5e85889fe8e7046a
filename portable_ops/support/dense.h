// For operators that only work on row-major tensors, such as convolution, GEMM, FFT and sort. WICK_DENSE_OP declares
// one as WICK_OP does, and one shared wrapper moves tensors in any other dim order through scratch.
#pragma once

#include "runtime/operator.h"

namespace wick::ops {

void prepare_dense(const Operator& op, Needs& needs, const Arguments& arguments);
Status run_dense(const Operator& op, Context& ctx, const Arguments& arguments);

constexpr bool takes_tensor_list(const Operator& op) {
  for (const Parameter parameter : op.parameters) {
    if (parameter.type >= Parameter::kTensorList && parameter.type <= Parameter::kOutTensorList) return true;
  }
  return false;
}

template <auto kFunction, auto kPrepare = nullptr>
struct DenseOperator {
  static constexpr Operator kInner = make_operator<kFunction, kPrepare>({});
  static_assert(!takes_tensor_list(kInner), "tensors in a list cannot be made row-major");

  static constexpr Operator named(std::string_view name) {
    return {name, kInner.parameters,
            [](Context& ctx, const Arguments& arguments) { return run_dense(kInner, ctx, arguments); },
            [](Needs& needs, const Arguments& arguments) { prepare_dense(kInner, needs, arguments); }};
  }
};

}  // namespace wick::ops

#define WICK_DENSE_OP_AS(id, name, ...) WICK_OP_RECORD(id) = ::wick::ops::DenseOperator<__VA_ARGS__>::named(name)
#define WICK_DENSE_OP(function, name, ...) WICK_DENSE_OP_AS(function, name, function __VA_OPT__(, ) __VA_ARGS__)
