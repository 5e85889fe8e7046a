// Compiles the moves once for each instruction set, and chooses among them at run time.
#include "kernels/moves/moves.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/moves/moves.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::moves::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;

#include "kernels/moves/formats-inl.h"
#include "kernels/moves/layouts-inl.h"

}  // namespace
}  // namespace wick::moves::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::moves {

void copy_patch(Patch to, Patch from, Index rows, Index columns, Index element_size) {
  WICK_DISPATCH(copy_in_any_layout)(to, from, rows, columns, element_size);
}

void copy(PatchLoop& loop, Index element_size, Workers workers) {
  constexpr Index kPatchBytes = 16384;
  const auto copy_one = WICK_DISPATCH(copy_in_any_layout);
  loop.run(workers, kPatchBytes / element_size, 1, [&](const Patches& patches) {
    copy_one(patches.of[0], patches.of[1], patches.rows, patches.columns, element_size);
  });
}

void gather(const uint32_t* from, const int32_t* offsets, uint32_t* to, Index count) {
  WICK_DISPATCH(gather_elements)(from, offsets, to, count);
}

void widen(Format format, const void* from, float* to, Index count) {
  WICK_DISPATCH(widen_all)(format, from, to, count);
}
void narrow(Format format, const float* from, void* to, Index count) {
  WICK_DISPATCH(narrow_all)(format, from, to, count);
}

}  // namespace wick::moves
#endif
