// How the attention pass tells wick::attention where each axis of attention lies in the operands.
#pragma once

#include <cstdint>

namespace wick::tuned {

// The heads of the queries are kKeyHeads groups of kGroup.
enum class Axis : uint8_t { kBatch, kKeyHeads, kGroup, kQueries, kKeys, kDepth, kValueDepth };
inline constexpr int kAxisCount = 7;

// The list `dims` has four numbers for each of these: the dimensions of its batch, heads, rows and columns. One that is
// missing is kNoDim, and repeats the operand. Batch and heads may share a dimension.
enum class AttentionOperand : uint8_t { kQ, kK, kV, kMask, kOut };
inline constexpr int64_t kNoDim = -1;

// The list `windows` has a dimension, a start and an end for each of the queries, the keys and the values, which are
// first sliced like that, unless the dimension is kNoDim.

// The list `claims` has pairs: a size that a replaced view or expansion asked for, and the axes whose product the pass
// took it to be, as bits. Bounds cannot prove that, so each call checks it.
constexpr int64_t bit_of(Axis axis) { return int64_t{1} << static_cast<int>(axis); }

}  // namespace wick::tuned
