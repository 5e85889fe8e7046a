// For operators that only work on row-major tensors, such as convolution, GEMM, FFT and sort. WICK_DENSE_OP declares
// one as WICK_OP does, and one shared wrapper moves tensors in any other dim order through scratch. Tensors in lists
// are left as they are.
#pragma once

#include "runtime/operator.h"

namespace wick::ops {

void prepare_dense(const Operator& op, Needs& needs, const Arguments& arguments);
Status run_dense(const Operator& op, Context& ctx, const Arguments& arguments);

template <auto kFunction, auto kPrepare = nullptr>
struct DenseOperator {
  static constexpr Operator kInner = make_operator<kFunction, kPrepare>({});

  static constexpr Operator named(std::string_view name) {
    return {name, kInner.parameters,
            [](Context& ctx, const Arguments& arguments) { return run_dense(kInner, ctx, arguments); },
            [](Needs& needs, const Arguments& arguments) { prepare_dense(kInner, needs, arguments); }};
  }
};

}  // namespace wick::ops

#define WICK_DENSE_OP_AS(id, name, ...) WICK_OP_RECORD(id) = ::wick::ops::DenseOperator<__VA_ARGS__>::named(name)
#define WICK_DENSE_OP(function, name, ...) WICK_DENSE_OP_AS(function, name, function __VA_OPT__(, ) __VA_ARGS__)
