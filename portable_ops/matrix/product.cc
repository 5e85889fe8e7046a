#include "portable_ops/matrix/product.h"

#include <algorithm>
#include <cstring>

#include "portable_ops/support/arithmetic.h"

namespace wick::ops {
namespace {

// The sizes of one worker's three blocks. They never shrink as the product grows, so its bounds give enough scratch.
struct Blocking : ProductSizes {
  explicit Blocking(ProductSizes whole) {
    // Large blocks save copying. Small ones keep the scratch of any product that firmware could afford to 12 KB.
    constexpr float kLargeProduct = 0x1p22F;
    const float work =
        static_cast<float>(whole.rows) * static_cast<float>(whole.columns) * static_cast<float>(whole.depth);
    const Index side = work < kLargeProduct ? 32 : 128;
    rows = std::min(whole.rows, side);
    depth = std::min(whole.depth, side);
    columns = std::min(whole.columns, side);
    // Rows that are 512 bytes apart would compete for a few cache sets.
    stride = columns > 32 ? columns + 16 : columns;
  }

  Index sums_length() const { return rows * stride; }
  Index left_length() const { return rows * depth; }
  Index right_length() const { return std::max(depth, rows) * stride; }  // It also holds the old values of `out`.
  Index length() const { return sums_length() + left_length() + right_length(); }

  Index stride;
};

template <class T>
T* row_of(const Block& block, Index i) {
  return reinterpret_cast<T*>(block.first_row.data) + i * block.stride;
}

template <class T>
void add_block_product(const Block& sums, const Block& left, const Block& right) {
  multiply_add<T>({sums.rows, sums.columns, left.columns}, {row_of<T>(left, 0), left.stride},
                  {row_of<T>(right, 0), right.stride}, {row_of<T>(sums, 0), sums.stride});
}

// A factor of 1 is skipped, since a complex one would turn infinities into NaNs.
template <class T>
void scale_block(const Block& block, Scalar factor, const Block* added_to) {
  const T scale = factor.to<T>();
  for (Index i = 0; i < block.rows; ++i) {
    T* const row = row_of<T>(block, i);
    if (scale != T{1}) {
      for (Index j = 0; j < block.columns; ++j) row[j] = times(row[j], scale);
    }
    if (added_to == nullptr) continue;
    T* const sums = row_of<T>(*added_to, i);
    for (Index j = 0; j < block.columns; ++j) sums[j] = plus(sums[j], row[j]);
  }
}

}  // namespace

void prepare_product(Needs& needs, ScalarType dtype, ProductSizes bounds) {
  needs.scratch_per_worker<std::byte>(Blocking(bounds).length() * element_size(compute_type(dtype)));
}

Status multiply(Context ctx, const Matrices& out, const Matrices& left, BlockLoader right, Scaling scaling) {
  decltype(&add_block_product<float>) add_product = nullptr;
  decltype(&scale_block<float>) scale = nullptr;
  WICK_TRY(dispatch<kProductDtypes>(ctx, out.dtype(), [&]<class T>() {
    add_product = add_block_product<T>;
    scale = scale_block<T>;
    return Status::kOk;
  }));
  if (out.count() == 0 || out.rows() == 0 || out.columns() == 0) return Status::kOk;

  const Index depth = left.columns();
  const Blocking blocking({out.rows(), out.columns(), depth});
  const ScalarType dtype = compute_type(out.dtype());
  const Index size = element_size(dtype);
  PerWorker<std::byte> scratch;
  WICK_TRY(ctx.scratch_per_worker(scratch, blocking.length() * size));

  const Index down = divide_up(out.rows(), blocking.rows);
  const Index across = divide_up(out.columns(), blocking.columns);
  const Index cost = blocking.rows * blocking.columns * std::clamp<Index>(depth, 1, Workers::kMinTaskCost);
  ctx.workers.for_ranges(out.count() * down * across, cost, [&](Index begin, Index end, int worker) {
    const Lane sums_memory(dtype, scratch[worker], size);
    const Lane left_memory = sums_memory.from(blocking.sums_length());
    const Lane right_memory = left_memory.from(blocking.left_length());
    for (Index task = begin; task < end; ++task) {
      const Index batch = task / (down * across);
      const Index top = task / across % down * blocking.rows;
      const Index first_column = task % across * blocking.columns;
      const Index rows = std::min(blocking.rows, out.rows() - top);
      const Index columns = std::min(blocking.columns, out.columns() - first_column);
      const Block sums{batch, top, first_column, rows, columns, sums_memory, blocking.stride};

      std::memset(sums_memory.data, 0, blocking.sums_length() * size);
      for (Index k = 0, count = 0; k < depth; k += count) {
        count = std::min(blocking.depth, depth - k);
        const Block left_block{batch, top, k, rows, count, left_memory, count};
        const Block right_block{batch, k, first_column, count, columns, right_memory, blocking.stride};
        left.load(left_block);
        right(right_block);
        add_product(sums, left_block, right_block);
      }
      if (depth > 0) scale(sums, scaling.alpha, nullptr);
      if (scaling.beta.to<bool>()) {
        Block old = sums;
        old.first_row = right_memory;
        out.load(old);
        scale(old, scaling.beta, &sums);
      }
      out.store(sums);
    }
  });
  return Status::kOk;
}

Status multiply(Context& ctx, const Matrices& out, const Matrices& left, const Matrices& right, Scaling scaling) {
  const auto load = [&](const Block& block) { right.load(block); };
  return multiply(ctx, out, left, load, scaling);
}

Status check_same_dtype(Context& ctx, std::initializer_list<const Tensor*> operands) {
  const ScalarType first = (*operands.begin())->dtype();
  for (const Tensor* operand : operands) {
    WICK_CHECK(ctx, operand == nullptr || operand->dtype() == first,
               "the tensors must have one dtype, but have {} and {}", first, operand->dtype());
  }
  return Status::kOk;
}

Index size_from(const Tensor& tensor, int first_dim) {
  Index size = 1;
  for (int d = first_dim; d < tensor.rank(); ++d) size *= tensor.size(d);
  return size;
}

}  // namespace wick::ops
