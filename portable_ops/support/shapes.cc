#include "portable_ops/support/shapes.h"

#include <bit>
#include <limits>

namespace wick::ops {

Dims::Dims(IntList sizes) {
  for (const int64_t size : sizes) push_back(size);
}

Dims& Dims::push_back(int64_t size) {
  using Limits = std::numeric_limits<Index>;
  if (rank_ <= kMaxRank) sizes_[rank_++] = static_cast<Index>(std::clamp<int64_t>(size, Limits::min(), Limits::max()));
  return *this;
}

Dims& Dims::append(Shape sizes) {
  for (const Index size : sizes) push_back(size);
  return *this;
}

Dims& Dims::insert(int dim, Index size) {
  push_back(size);
  for (int d = rank_ - 1; d > dim; --d) std::swap(sizes_[d], sizes_[d - 1]);
  return *this;
}

Dims& Dims::remove(int dim) {
  std::copy(sizes_ + dim + 1, sizes_ + rank_, sizes_ + dim);
  --rank_;
  return *this;
}

Status wrap_dim(Context& ctx, int64_t dim, int rank, int& wrapped) {
  const int count = std::max(rank, 1);
  WICK_CHECK(ctx, dim >= -count && dim < count, "dimension {} is out of range for rank {}", dim, rank);
  wrapped = static_cast<int>(dim < 0 ? dim + count : dim);
  return Status::kOk;
}

Status dim_mask(Context& ctx, IntList dims, int rank, uint32_t& mask) {
  mask = 0;
  for (const int64_t listed : dims) {
    int dim = 0;
    WICK_TRY(wrap_dim(ctx, listed, rank, dim));
    WICK_CHECK(ctx, (mask >> dim & 1) == 0, "dimension {} occurs twice in {}", dim, dims);
    mask |= 1U << dim;
  }
  return Status::kOk;
}

Status broadcast(Context& ctx, Dims& shape, Shape sizes) {
  const int rank = static_cast<int>(sizes.size());
  for (int back = 1; back <= std::min(rank, shape.rank()); ++back) {
    const Index a = shape[shape.rank() - back];
    const Index b = sizes[rank - back];
    WICK_CHECK(ctx, a == b || a == 1 || b == 1, "shapes {} and {} do not broadcast", Shape(shape), sizes);
  }
  while (shape.rank() < rank) shape.insert(0, 1);
  for (int back = 1; back <= rank; ++back) {
    if (sizes[rank - back] != 1) shape[shape.rank() - back] = sizes[rank - back];
  }
  return Status::kOk;
}

Status check_broadcasts_to(Context& ctx, Shape sizes, Shape shape) {
  const bool fits = sizes.size() <= shape.size() && std::equal(sizes.rbegin(), sizes.rend(), shape.rbegin(),
                                                               [](Index a, Index b) { return a == b || a == 1; });
  WICK_CHECK(ctx, fits, "shape {} does not broadcast to {}", sizes, shape);
  return Status::kOk;
}

Status check_dtype(Context& ctx, const char* role, const Tensor& tensor, DtypeSet accepted) {
  if (accepted.has(tensor.dtype())) return Status::kOk;
  WICK_CHECK(ctx, std::has_single_bit(accepted.bits), "{} cannot be {}", role, tensor.dtype());
  return WICK_FAIL(ctx.error, kInvalidArgument, "{} must be {}, but is {}", role,
                   static_cast<ScalarType>(std::countr_zero(accepted.bits)), tensor.dtype());
}

}  // namespace wick::ops
