// Cuts products into blocks for the caches and for threads. A block of B stays in the second-level cache while strips
// of six rows of A pass over it, each staying in the first-level cache.
#include "kernels/gemm/gemm.h"

#include <algorithm>
#include <utility>

#include "kernels/gemm/tiles.h"
#include "kernels/moves/moves.h"

namespace wick {
namespace {

constexpr Index kMaxBlockDepth = 768;
// Two blocks, one in use and one on its way, fit the smallest second-level caches that matter.
constexpr Index kBlockFloats = 48 * 1024;

// The size of the equal parts, none above `most`, that cover `total`.
Index even_share(Index total, Index most) { return divide_up(total, divide_up(total, most)); }

// Some rows of B and the columns of C that they add to, ready for the tiles.
struct PackedBlock {
  Block of_b;
  const float* panels;
  Index panel_stride;
};

// Where the next block of B lies in memory. Each of its panels is as many runs as it is wide, each as long as it is
// deep.
struct Runs {
  const float* first = nullptr;
  Index run_stride = 0;
  Index panel_stride = 0;
};

Runs runs_of(const Gemm& product, Index width, Index row, Index rows, Index column) {
  if (column >= product.columns || product.generated_b != nullptr || product.half_b.bits.data != nullptr) return {};
  if (product.packed_b != nullptr)
    return {product.packed_b + column * product.depth + row * width, rows, width * product.depth};
  if (product.b.row_stride != 1) return {};
  return {product.b.at(row, column), product.b.column_stride, width * product.b.column_stride};
}

// One of the epilogue's terms that the tiles can add while the sums are in registers. The residual gains most, since it
// is seldom in the cache.
Matrix take_early_addend(Epilogue& epilogue) {
  const bool commutes = epilogue.activation == Activation::kNone && epilogue.residual.data != nullptr;
  Matrix& term = commutes ? epilogue.residual : epilogue.bias;
  return epilogue.scale == 1 && term.column_stride == 1 ? std::exchange(term, {}) : Matrix();
}

void multiply_block(const TileKernels& kernels, const Gemm& product, const PackedBlock& packed, const Runs& next,
                    Index first_row, Index end_row) {
  const Block& b = packed.of_b;
  TileProduct strip{.columns = b.columns,
                    .depth = b.rows,
                    .b = packed.panels,
                    .b_row_stride = kernels.panel_width,
                    .b_panel_stride = packed.panel_stride,
                    .c_stride = product.c_stride};
  Epilogue epilogue = product.epilogue;
  const Matrix early_addend = take_early_addend(epilogue);
  const Matrix addend = b.first_row > 0 ? Matrix{product.c, product.c_stride} : early_addend;
  strip.addend_stride = addend.row_stride;
  // The last strips share the fetching of the next block, so that memory is busy while the multipliers are.
  const Index strips = divide_up(end_row - first_row, kTileRows);
  const Index runs_each = next.run_stride == b.rows ? std::min(divide_up(kernels.panel_width, strips), kLineFloats) : 1;
  Index run = std::min<Index>(divide_up(kernels.panel_width, runs_each) - strips, 0) * runs_each;
  for (Index row = first_row; row < end_row; row += strip.rows, run += runs_each) {
    strip.rows = next_tile_rows(end_row - row);
    strip.a = product.a.from(row, b.first_row);
    strip.c = product.c + row * product.c_stride + b.first_column;
    if (addend.data != nullptr) strip.addend = addend.at(row, b.first_column);
    if (next.first != nullptr && run >= 0)
      strip.ahead = {next.first + run * next.run_stride, runs_each, next.panel_stride};
    kernels.multiply(strip);
    if (b.first_row + b.rows == product.depth) {
      kernels.finish(epilogue, {row, strip.rows, b.first_column, b.columns}, product.c, product.c_stride);
    }
  }
}

// Widens a piece at a time on the stack, in the layout that B has.
void pack_half_panels(const TileKernels& kernels, const HalfMatrix& b, const Block& block, float* panels) {
  float piece[64 * kWidestPanel];
  const moves::Format format = b.is_bfloat ? moves::Format::kBFloat16 : moves::Format::kFloat16;
  const Index width = kernels.panel_width;
  for (Index column = 0; column < block.columns; column += width) {
    const Index columns = std::min(width, block.columns - column);
    float* panel = panels + column * block.rows;
    if (columns < width) std::fill_n(panel, block.rows * width, 0.F);
    const MatrixOf<uint16_t> from = b.bits.from(block.first_row, block.first_column + column);
    if (from.column_stride == 1) {
      for (Index row = 0; row < block.rows; ++row) moves::widen(format, from.at(row, 0), panel + row * width, columns);
      continue;
    }
    const Index most_rows = std::ssize(piece) / width;
    for (Index row = 0; row < block.rows; row += most_rows) {
      const Index rows = std::min(most_rows, block.rows - row);
      for (Index i = 0; i < columns; ++i) moves::widen(format, from.at(row, i), piece + i * rows, rows);
      kernels.copy({piece, 1, rows}, rows, columns, panel + row * width, width);
    }
  }
}

void multiply_packing(const TileKernels& kernels, const Gemm& product, const Block& block, float* scratch) {
  const Index width = kernels.panel_width;
  const Index depth = even_share(product.depth, kMaxBlockDepth);
  const Index most_panels = std::max<Index>(kBlockFloats / (depth * width), 1);
  const Index columns = even_share(divide_up(block.columns, width), most_panels) * width;
  const Index end_column = block.first_column + block.columns;
  for (Index column = block.first_column; column < end_column; column += columns) {
    for (Index k = 0; k < product.depth; k += depth) {
      const Block b{k, std::min(depth, product.depth - k), column, std::min(columns, end_column - column)};
      PackedBlock packed{b, scratch, b.rows * width};
      if (product.packed_b != nullptr) {
        packed = {b, product.packed_b + column * product.depth + k * width, product.depth * width};
      } else if (product.generated_b != nullptr) {
        (*product.generated_b)(b, scratch);
      } else if (product.half_b.bits.data != nullptr) {
        pack_half_panels(kernels, product.half_b, b, scratch);
      } else {
        pack_panels(product.b.from(k, column), b.rows, b.columns, scratch);
      }
      const Runs next = k + depth < product.depth ? runs_of(product, width, k + depth, b.rows, column)
                                                  : runs_of(product, width, 0, b.rows, column + b.columns);
      multiply_block(kernels, product, packed, next, block.first_row, block.first_row + block.rows);
    }
  }
}

// For a row-major B and whole vectors of columns. A few rows of B at a time make as many sequential streams.
void multiply_in_place(const TileKernels& kernels, const Gemm& product, const Block& block) {
  const Index depth = product.b.row_stride <= 8 * kLineFloats ? 64 : 8;
  float* c = product.c + block.first_row * product.c_stride + block.first_column;
  for (Index k = 0; k < product.depth; k += depth) {
    kernels.multiply(
        {.rows = block.rows,
         .columns = block.columns,
         .depth = std::min(depth, product.depth - k),
         .a = product.a.from(block.first_row, k),
         .b = product.b.at(k, block.first_column),
         .b_row_stride = product.b.row_stride,
         .b_panel_stride = kernels.panel_width,
         .c = c,
         .c_stride = product.c_stride,
         .addend = k > 0 ? c : nullptr,
         .addend_stride = product.c_stride,
         .ahead = {product.b.at(k + depth, block.first_column), product.b.row_stride, kernels.panel_width}});
  }
}

// A thread that finishes first waits for half a task on average, so long products are cut finer. In multiply-adds.
Index tasks_per_thread(double work_per_thread) {
  return static_cast<Index>(std::clamp(work_per_thread / (1 << 22), 4.0, 16.0));
}

// The start of part `i` out of `parts`, which differ by at most one step.
Index part_start(Index total, Index step, Index i, Index parts) {
  return std::min(total, static_cast<Index>(int64_t{divide_up(total, step)} * i / parts) * step);
}

}  // namespace

Index panel_width() { return tile_kernels().panel_width; }

Index packed_floats(Index depth, Index columns) { return depth * round_up(columns, panel_width()); }

void pack_panels(Matrix b, Index depth, Index columns, float* panels) {
  const TileKernels& kernels = tile_kernels();
  const Index width = kernels.panel_width;
  if (columns % width != 0) std::fill_n(panels + (columns - columns % width) * depth, depth * width, 0.F);
  // Follows the order of B in memory.
  const Index rows = b.row_stride > b.column_stride ? 16 : depth;
  for (Index row = 0; row < depth; row += rows) {
    for (Index column = 0; column < columns; column += width) {
      kernels.copy(b.from(row, column), std::min(rows, depth - row), std::min(width, columns - column),
                   panels + column * depth + row * width, width);
    }
  }
}

void pack_panels(Workers workers, Matrix b, Index depth, Index columns, float* panels) {
  const Index width = panel_width();
  workers.for_ranges(divide_up(columns, width), depth * width, [&](Index begin, Index end, int) {
    const Index first = begin * width;
    pack_panels(b.from(0, first), depth, std::min(end * width, columns) - first, panels + first * depth);
  });
}

Index gemm_scratch_floats(Index depth, Index columns) {
  return std::min(std::min(depth, kMaxBlockDepth) * round_up(std::min(columns, kBlockFloats), kWidestPanel),
                  kBlockFloats);
}

void gemm(const Gemm& product, const Block& block, float* scratch) {
  if (block.rows == 0 || block.columns == 0) return;
  const TileKernels& kernels = tile_kernels();
  float* c = product.c + block.first_row * product.c_stride + block.first_column;
  const HalfMatrix& half = product.half_b;
  const bool plain = product.packed_b == nullptr && product.generated_b == nullptr && half.bits.data == nullptr;
  // A product with few columns is the same case, transposed; but only dot products can write C that way.
  const bool narrow = block.rows <= kFewRows || block.columns < kernels.lanes;
  if (product.depth == 0) {
    for (Index row = 0; row < block.rows; ++row) std::fill_n(c + row * product.c_stride, block.columns, 0.F);
  } else if (plain && narrow && product.a.column_stride == 1 && product.b.row_stride == 1) {
    const Matrix a = product.a.from(block.first_row, 0);
    const Matrix b = product.b.from(0, block.first_column);
    if (product.columns == 1 && product.c_stride == 1) {
      kernels.multiply_by_dots(b.transposed(), a.transposed(), 1, block.rows, product.depth, c, block.rows);
    } else {
      kernels.multiply_by_dots(a, b, block.rows, block.columns, product.depth, c, product.c_stride);
    }
  } else if (half.bits.data != nullptr && narrow && product.a.column_stride == 1 && half.bits.row_stride == 1) {
    kernels.multiply_by_half_dots(product.a.from(block.first_row, 0),
                                  {half.bits.from(0, block.first_column), half.is_bfloat}, block.rows, block.columns,
                                  product.depth, c, product.c_stride);
  } else if (plain && block.rows <= kFewRows && product.b.column_stride == 1 && block.columns >= kernels.lanes) {
    const Index whole = block.columns - block.columns % kernels.lanes;
    multiply_in_place(kernels, product, {block.first_row, block.rows, block.first_column, whole});
    // The rest is a whole vector too, which computes some columns again.
    const Index last = block.first_column + block.columns - kernels.lanes;
    if (whole < block.columns) multiply_in_place(kernels, product, {block.first_row, block.rows, last, kernels.lanes});
  } else {
    return multiply_packing(kernels, product, block, scratch);
  }
  kernels.finish(product.epilogue, block, product.c, product.c_stride);
}

void gemm(const Gemm& product, float* scratch) { gemm(product, {0, product.rows, 0, product.columns}, scratch); }

void split_products(Workers workers, Index count, const Gemm& sizes,
                    FunctionRef<void(Index, const Block&, int)> compute) {
  // In multiply-adds: about two microseconds. Reading B costs as much as multiplying it with several rows.
  constexpr double kLeastTask = 1 << 17;
  if (sizes.rows == 0 || sizes.columns == 0) return;
  const double work = static_cast<double>(sizes.rows + kFewRows) * static_cast<double>(sizes.columns) *
                      static_cast<double>(sizes.depth + 1);
  const Index threads = workers.count();
  const Index width = panel_width();
  Index row_parts = 1;
  Index column_parts = 1;
  // Cuts the longer side, which makes the least data that two tasks both read. Parts that share columns each pack them.
  const Index row_weight = sizes.packed_b != nullptr ? 1 : 4;
  const Index wanted_tasks =
      threads * tasks_per_thread(work * static_cast<double>(count) / static_cast<double>(threads));
  for (Index factor = threads; threads > 1 && count * row_parts * column_parts < wanted_tasks; factor = 2) {
    if (work < kLeastTask * static_cast<double>(row_parts * column_parts * factor)) break;
    const Index rows = sizes.rows / row_parts;
    const Index columns = sizes.columns / column_parts;
    const bool columns_divide = columns >= factor * width;
    const bool rows_divide = rows >= factor * kTileRows;
    if (!columns_divide && !rows_divide) {
      if (factor == 2) break;
      continue;
    }
    (columns_divide && (!rows_divide || columns * row_weight >= rows) ? column_parts : row_parts) *= factor;
  }

  const Index parts = row_parts * column_parts;
  const double share = std::min(work / (kLeastTask * static_cast<double>(parts)), 1.0);
  const auto cost = static_cast<Index>(share * Workers::kMinTaskCost);
  workers.for_ranges(count * parts, cost, [&](Index begin, Index end, int worker) {
    for (Index task = begin; task < end; ++task) {
      const Index i = task % parts / column_parts;
      const Index j = task % column_parts;
      const Index row = part_start(sizes.rows, kTileRows, i, row_parts);
      const Index column = part_start(sizes.columns, width, j, column_parts);
      compute(task / parts,
              {row, part_start(sizes.rows, kTileRows, i + 1, row_parts) - row, column,
               part_start(sizes.columns, width, j + 1, column_parts) - column},
              worker);
    }
  });
}

void gemm(Workers workers, const Gemm& product, float* scratch) {
  const Index each = product.packed_b != nullptr ? 0 : gemm_scratch_floats(product.depth, product.columns);
  split_products(workers, 1, product,
                 [&](Index, const Block& block, int worker) { gemm(product, block, scratch + worker * each); });
}

}  // namespace wick
