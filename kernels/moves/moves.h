// The tuned ways to move elements: between layouts, and between float32 and the other formats.
#pragma once

#include <cstdint>

#include "kernels/moves/patch_loop.h"

namespace wick::moves {

// Copies a rectangle. Elements have 1, 2, 4, 8 or 16 bytes.
void copy_patch(Patch to, Patch from, Index rows, Index columns, Index element_size);

// Copies the loop's second array to its first.
void copy(PatchLoop& loop, Index element_size, Workers workers);

// to[i] = from[offsets[i]]. It is quickest where the offsets count up by one.
void gather(const uint32_t* from, const int32_t* offsets, uint32_t* to, Index count);

enum class Format : uint8_t { kBool, kUInt8, kInt8, kInt16, kFloat16, kBFloat16, kInt32, kFloat32, kInt64, kFloat64 };

constexpr Index size_of(Format format) {
  return format <= Format::kInt8 ? 1 : format <= Format::kBFloat16 ? 2 : format <= Format::kFloat32 ? 4 : 8;
}

// Both cast contiguous elements as Tensor.to() does.
void widen(Format format, const void* from, float* to, Index count);
void narrow(Format format, const float* from, void* to, Index count);

}  // namespace wick::moves
