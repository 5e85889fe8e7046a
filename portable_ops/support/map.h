// The elementwise driver. An operator gives a generic lambda on one element of each input:
//
//   return map<kCommonNumbers>(ctx, result_type(a, b), out, [](auto x, auto y) { return times(x, y); }, a, b);
//
// The lambda is compiled into one contiguous loop for each compute type. Broadcasting, strides, casts and threads are
// handled once, in untyped code.
#pragma once

#include <initializer_list>
#include <utility>

#include "portable_ops/support/dispatch.h"
#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

struct ElementLoop {
  void (*run)(Index count, void* out, const void* const* inputs, const void* function);
  const void* function;
  ScalarType result;  // What the loop writes.
};

Status run_elementwise(Context& ctx, ScalarType common, Tensor& out, const ElementLoop& loop,
                       std::initializer_list<const Tensor*> inputs);

namespace internal {

template <class T, class Function, size_t... kAt>
ElementLoop element_loop(const Function& function, std::index_sequence<kAt...>) {
  using Result = decltype(function((static_cast<void>(kAt), T{})...));
  const auto run = [](Index count, void* out, const void* const* inputs, const void* erased) {
    const Function& each = *static_cast<const Function*>(erased);
    const T* const from[] = {static_cast<const T*>(inputs[kAt])...};
    for (Index i = 0; i < count; ++i) static_cast<Result*>(out)[i] = each(from[kAt][i]...);
  };
  return {run, &function, dtype_of<Result>()};
}

}  // namespace internal

// Resizes `out` to the inputs' broadcast shape. Each input is cast to `common`, which must be in kAccepted, and reaches
// `function` as its compute type. The result may be of any compute type or bool, and is cast to the dtype of `out`.
template <DtypeSet kAccepted, class Function, class... Inputs>
Status map(Context& ctx, ScalarType common, Tensor& out, const Function& function, const Inputs&... inputs) {
  ElementLoop loop{};
  WICK_TRY(dispatch<kAccepted>(ctx, common, [&]<class T>() {
    loop = internal::element_loop<T>(function, std::index_sequence_for<Inputs...>());
    return Status::kOk;
  }));
  return run_elementwise(ctx, common, out, loop, {&inputs...});
}

}  // namespace wick::ops
