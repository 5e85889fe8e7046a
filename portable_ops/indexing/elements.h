// The operators that take one index for each element. `index` may be an expanded view of a dense tensor.
#pragma once

#include <cstdint>
#include <string_view>

#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

Status gather(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, bool sparse_grad, Tensor& out);
Status scatter(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, Tensor& out);
Status scatter_add(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src, Tensor& out);

// Takes the scratch that prepare_counts asks for.
Status scatter_reduce(Context& ctx, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                      std::string_view reduce, bool include_self, Tensor& out);
void prepare_counts(Needs& needs, const Tensor& self, int64_t dim, const Tensor& index, const Tensor& src,
                    std::string_view reduce);

}  // namespace wick::ops
