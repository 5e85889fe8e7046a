#include "kernels/gemm/tiles.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/gemm/tiles.cc"
#include <hwy/foreach_target.h>

#include "kernels/gemm/copy-inl.h"
#include "kernels/gemm/dots-inl.h"
#include "kernels/gemm/epilogue-inl.h"
#include "kernels/gemm/multiply-inl.h"
#include "kernels/gemm/windows-inl.h"

namespace wick::HWY_NAMESPACE {

const TileKernels& kernel_table() {
  static constexpr TileKernels kTable{
      kLanes,      kPanelWidth,   multiply_tiles, multiply_by_dots<float>, multiply_by_half_dots,
      copy_matrix, write_windows, finish_block};
  return kTable;
}

}  // namespace wick::HWY_NAMESPACE

#if HWY_ONCE
namespace wick {

const TileKernels& tile_kernels() { return WICK_DISPATCH(kernel_table)(); }

}  // namespace wick
#endif
