// PyTorch's view operators as checked steps on a View. Each takes its operator's arguments as they come from the file,
// and leaves a view that reaches only elements of the tensor that it started from. Steps that repeat elements can make
// a view of any size, so resize an output to it before walking it.
#pragma once

#include <cstdint>
#include <optional>

#include "runtime/context.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::ops {

Status slice_view(Context& ctx, View& view, int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                  int64_t step);
Status narrow_view(Context& ctx, View& view, int64_t dim, int64_t start, int64_t length);
Status select_view(Context& ctx, View& view, int64_t dim, int64_t index);
Status permute_view(Context& ctx, View& view, IntList dims);
Status transpose_view(Context& ctx, View& view, int64_t dim0, int64_t dim1);
Status unsqueeze_view(Context& ctx, View& view, int64_t dim);
Status expand_view(Context& ctx, View& view, IntList sizes);
Status unfold_view(Context& ctx, View& view, int64_t dim, int64_t size, int64_t step);
Status diagonal_view(Context& ctx, View& view, int64_t offset, int64_t dim1, int64_t dim2);

// `view` must be dense. The strides and the offset count elements in its memory.
Status strided_view(Context& ctx, View& view, IntList sizes, IntList strides, std::optional<int64_t> offset);

// `view` must be row-major. One size may be -1.
Status reshape_view(Context& ctx, View& view, IntList sizes);

// Drops the dimensions of size 1 among those whose bit is set.
void squeeze_view(View& view, uint32_t dims);

// As wrap_dim, for operators that have no meaning at rank 0.
Status wrap_existing_dim(Context& ctx, int64_t dim, int rank, int& wrapped);

// As assign, but free when `out` already is `self` in memory. Operators that change part of a tensor start with this.
Status start_from(Context& ctx, Tensor& out, const Tensor& self);

// Makes an operator of one of these steps, whose parameters it shares. `kAssign` resizes the output and fills it.
template <auto kStep, auto kAssign>
struct CopyThrough;

template <class... Parameters, Status (*kStep)(Context&, View&, Parameters...), auto kAssign>
struct CopyThrough<kStep, kAssign> {
  static Status copy(Context& ctx, const Tensor& self, Parameters... parameters, Tensor& out) {
    View view(self);
    WICK_TRY(kStep(ctx, view, parameters...));
    return kAssign(ctx, out, view);
  }
};

}  // namespace wick::ops
