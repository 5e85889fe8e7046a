#include "portable_ops/linalg/stack.h"

#include <algorithm>

namespace wick::ops {

Status Stack::make(Context& ctx, ScalarType dtype, Shape shape) {
  WICK_REQUIRE(ctx.error, kBuiltDtypes.has(dtype), kUnsupported, "linear algebra needs {}, which this build leaves out",
               dtype);
  View::operator=(View(dtype, nullptr, shape));
  std::byte* memory = nullptr;
  WICK_TRY(ctx.scratch(memory, int64_t{numel()} * element_size()));
  rebase(memory);
  return Status::kOk;
}

Status Stack::make_for(Context& ctx, Tensor& out, ScalarType dtype, Shape shape) {
  WICK_TRY(out.resize(shape, ctx.error));
  return make(ctx, dtype, shape);
}

Status Stack::load(Context& ctx, const Tensor& tensor) {
  WICK_TRY(make(ctx, working_type(tensor.dtype()), tensor.sizes()));
  return copy_into(ctx, *this, tensor);
}

void reserve_stacks(Needs& needs, std::initializer_list<const Tensor*> tensors) {
  const Index size = element_size(working_type((*tensors.begin())->dtype()));
  for (const Tensor* tensor : tensors) needs.scratch<std::byte>(int64_t{tensor->numel()} * size);
}

int64_t count_matrices(const Tensor& a) { return a.rank() < 2 ? 0 : View(a.dtype(), nullptr, batch_of(a)).numel(); }

int64_t count_diagonal_elements(const Tensor& a) { return a.rank() < 2 ? 0 : count_matrices(a) * diagonal_of(a); }

Status check_matrices(Context& ctx, const Tensor& a, DtypeSet dtypes) {
  WICK_CHECK(ctx, a.rank() >= 2, "{} is not a matrix or a batch of them", a.sizes());
  return check_dtype(ctx, "a matrix", a, dtypes);
}

Status check_square(Context& ctx, const Tensor& a, DtypeSet dtypes) {
  WICK_TRY(check_matrices(ctx, a, dtypes));
  WICK_CHECK(ctx, rows_of(a) == columns_of(a), "the matrices must be square, but are {}", a.sizes());
  return Status::kOk;
}

Status start_solving(Context& ctx, const Tensor& a, const Tensor& b, bool left, Tensor& out, Stack& x) {
  WICK_TRY(check_square(ctx, a));
  WICK_TRY(check_matrices(ctx, b));
  WICK_TRY(check_dtype(ctx, "the right-hand side", b, a.dtype()));
  WICK_CHECK(ctx, rows_of(a) == (left ? rows_of(b) : columns_of(b)), "A {} and B {} do not fit in {}", a.sizes(),
             b.sizes(), left ? "A X = B" : "X A = B");
  Dims shape(batch_of(a));
  WICK_TRY(broadcast(ctx, shape, batch_of(b)));
  WICK_TRY(x.make_for(ctx, out, working_type(a.dtype()), shape.push_back(rows_of(b)).push_back(columns_of(b))));
  return copy_into(ctx, x, b);
}

Index broadcast_source(const Tensor& a, const Tensor& x, Index i) {
  Index source = 0;
  Index stride = 1;
  for (int back = 3; back <= a.rank(); ++back) {
    const Index size = x.size(x.rank() - back);
    if (a.size(a.rank() - back) == size) {
      source += i % size * stride;
      stride *= size;
    }
    i /= size;
  }
  return source;
}

Status check_statuses(Context& ctx, const Stack& statuses, const char* problem) {
  for (Index i = 0; i < statuses.numel(); ++i) {
    const int32_t status = statuses.data<int32_t>()[i];
    WICK_CHECK(ctx, status == 0, "matrix {} of the batch {} {}", i, problem, status);
  }
  return Status::kOk;
}

void for_each_index(Context& ctx, const Tensor& a, FunctionRef<void(Index)> body) {
  const Index cost =
      std::min(rows_of(a) * columns_of(a), Workers::kMinTaskCost) * std::min<Index>(4 * diagonal_of(a), 1024);
  ctx.workers.for_ranges(static_cast<Index>(count_matrices(a)), cost, [&](Index begin, Index end, int /*worker*/) {
    for (Index i = begin; i < end; ++i) body(i);
  });
}

}  // namespace wick::ops
