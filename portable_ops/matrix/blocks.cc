#include "portable_ops/matrix/blocks.h"

#include <algorithm>

namespace wick::ops {

Axis::Axis(const Tensor& tensor, int first_dim, int end_dim) {
  for (int d = end_dim - 1; d >= first_dim; --d) {
    const Index size = tensor.size(d);
    if (size == 1) continue;
    const Index step = tensor.stride(d) * tensor.element_size();
    const int outermost = count_ - 1;
    if (size_ == 1) {
      sizes_[0] = size;
      steps_[0] = step;
    } else if (step == sizes_[outermost] * steps_[outermost]) {
      sizes_[outermost] *= size;
    } else {
      sizes_[count_] = size;
      steps_[count_++] = step;
    }
    size_ *= size;
  }
}

Index Axis::offset(Index position) const {
  Index offset = 0;
  for (int d = 0; d < count_ - 1; ++d) {
    offset += position % sizes_[d] * steps_[d];
    position /= sizes_[d];
  }
  return offset + position * steps_[count_ - 1];
}

Matrices::Matrices(const Tensor& tensor, int row_dim, int column_dim)
    : dtype_(tensor.dtype()),
      data_(tensor.data()),
      batch_(tensor, 0, row_dim),
      rows_(tensor, row_dim, column_dim),
      columns_(tensor, column_dim, tensor.rank()) {}

void Matrices::copy(const Block& block, bool storing) const {
  const std::byte* const matrix = data_ + batch_.offset(block.batch);
  // Copying along the tensor's memory reads each of its cache lines once.
  const bool downwards = block.rows > 1 && (block.columns == 1 || (rows_.step() > 0 && rows_.step() < columns_.step()));
  const Axis& inner = downwards ? rows_ : columns_;
  const Axis& outer = downwards ? columns_ : rows_;
  const Index inner_start = downwards ? block.top : block.left;
  const Index outer_start = downwards ? block.left : block.top;
  const Index length = downwards ? block.rows : block.columns;
  const Index lines = downwards ? block.columns : block.rows;

  for (Index done = 0, count = 0; done < length; done += count) {
    count = std::min(length - done, inner.even_run(inner_start + done));
    const std::byte* const start = matrix + inner.offset(inner_start + done);
    for (Index line = 0; line < lines; ++line) {
      const Lane home(dtype_, start + outer.offset(outer_start + line), inner.step());
      Lane held = downwards ? block.row(done).from(line) : block.row(line).from(done);
      if (downwards) held.step *= block.stride;
      convert(storing ? home : held, storing ? held : home, count);
    }
  }
}

}  // namespace wick::ops
