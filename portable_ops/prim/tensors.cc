// The instructions on tensors that the exporter adds by itself: reading sizes and items, views, and stacking in loops.
#include <cstring>
#include <limits>

#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops::prim {
namespace {

Status sym_size(Context& ctx, const Tensor& self, int64_t dim, Value& result) {
  WICK_CHECK(ctx, self.rank() > 0, "dimension {} is out of range for rank 0", dim);
  int wrapped = 0;
  WICK_TRY(wrap_dim(ctx, dim, self.rank(), wrapped));
  result = Value(self.size(wrapped));
  return Status::kOk;
}

Status sym_numel(Context& /*ctx*/, const Tensor& self, Value& result) {
  result = Value(self.numel());
  return Status::kOk;
}

Status local_scalar_dense(Context& ctx, const Tensor& self, Value& result) {
  WICK_TRY(check_dtype(ctx, "an item", self, kReals));
  WICK_CHECK(ctx, self.numel() > 0, "a tensor of shape {} has no item", self.sizes());
  const Lane item = lane_of(self);
  if (kFloats.has(self.dtype())) {
    result = Value(self.dtype() == ScalarType::kFloat64 ? read<double>(item) : float_cast<double>(read<float>(item)));
    return Status::kOk;
  }
  const auto integer = read<int64_t>(item);
  WICK_CHECK(ctx, integer >= 0 || self.dtype() != ScalarType::kUInt64, "{} does not fit in an int64",
             static_cast<uint64_t>(integer));
  result = self.dtype() == ScalarType::kBool ? Value(integer != 0) : Value(integer);
  return Status::kOk;
}

// Replaces a -1 among `sizes`. False unless the shape then has `numel` elements.
bool complete(Dims& sizes, Index numel) {
  int open = -1;
  Index known = 1;
  for (int d = 0; d < sizes.rank(); ++d) {
    if (sizes[d] == -1 && open < 0) {
      open = d;
    } else if (sizes[d] < 0 || __builtin_mul_overflow(known, sizes[d], &known)) {
      return false;
    }
  }
  if (open < 0) return known == numel;
  if (known == 0) return false;
  sizes[open] = numel / known;
  return numel % known == 0;
}

void prepare_view(Needs& needs, const Tensor& self) {
  if (!self.is_row_major()) needs.kept<std::byte>(self.nbytes());
}

Status view(Context& ctx, const Tensor& self, IntList size, Tensor& out) {
  Dims shape(size);
  WICK_CHECK(ctx, complete(shape, self.numel()), "shape {} cannot be viewed as {}", self.sizes(), size);
  if (self.is_row_major()) {
    WICK_TRY(out.alias(self, shape, ctx.error));
  } else {
    // The exporter takes every view for an alias and plans no memory for it, so this one gets a copy of its own.
    std::byte* memory = nullptr;
    WICK_TRY(ctx.kept(memory, self.nbytes()));
    WICK_TRY(copy_into(ctx, View(self.dtype(), memory, self.sizes()), self));
    const auto length = static_cast<int32_t>(std::min<Index>(self.numel(), std::numeric_limits<int32_t>::max()));
    Index storage[2];
    WICK_TRY(out.alias(Tensor({self.dtype(), false, {&length, 1}, {}}, memory, true, storage), shape, ctx.error));
  }
  WICK_CHECK(ctx, out.is_row_major(), "a view must be row-major, but the file plans strides {}", out.strides());
  return Status::kOk;
}

// Memory holds one slab for each position in the dimensions that lie outside dimension 0. When the number of rows
// changes, so does the slabs' spacing.
void respace_rows(Tensor& stack, Index old_rows) {
  const Index rows = stack.size(0);
  if (rows == old_rows || stack.numel() == 0) return;
  const Index slabs = stack.numel() / (rows * stack.stride(0));
  const Index row_bytes = stack.stride(0) * stack.element_size();
  for (Index i = 1; i < slabs; ++i) {
    const Index slab = rows > old_rows ? slabs - i : i;
    std::memmove(stack.data() + slab * rows * row_bytes, stack.data() + slab * old_rows * row_bytes,
                 static_cast<size_t>(std::min(rows, old_rows) * row_bytes));
  }
}

Status copy_index(Context& ctx, Tensor& stack, const Tensor& row, int64_t index) {
  // The first row decides the shape of a dynamic stack.
  const bool restarts = index == 0 && stack.is_dynamic();
  WICK_CHECK(ctx,
             stack.dtype() == row.dtype() && stack.rank() == row.rank() + 1 &&
                 (restarts || same_shape(stack.sizes().subspan(1), row.sizes())),
             "{} {} cannot be a row of {} {}", row.dtype(), row.sizes(), stack.dtype(), stack.sizes());
  const Index limit = stack.is_dynamic() ? stack.layout().bounds[0] : stack.size(0);
  WICK_CHECK(ctx, index >= 0 && index < limit, "row {} is out of range for a stack of at most {}", index, limit);
  const auto position = static_cast<Index>(index);
  if (stack.is_dynamic()) {
    const Index old_rows = stack.size(0);
    WICK_TRY(stack.resize(Dims{position + 1}.append(row.sizes()), ctx.error));
    if (!restarts) respace_rows(stack, old_rows);
  }
  return copy_into(ctx, View(stack).select(0, position), row);
}

}  // namespace

WICK_OP(sym_size, "aten::sym_size.int");
WICK_OP(sym_numel, "aten::sym_numel");
WICK_OP(local_scalar_dense, "aten::_local_scalar_dense");
WICK_OP_AS(et_view, "executorch_prim::et_view.default", view, prepare_view);
WICK_OP_AS(et_copy_index, "executorch_prim::et_copy_index.tensor", copy_index);

}  // namespace wick::ops::prim
