// Loops over int8 codes, element by element. They may read up to 16 bytes beyond the codes.
#pragma once

#include "kernels/int8/int8.h"
#include "kernels/quantized/rounding.h"
#include "kernels/quantized/tiles.h"

namespace wick::quantized {

// clamp(rint(x * inverse) + zero_point), for the inverse of the scale.
void encode(const float* x, float inverse, const int8::Output& output, int8_t* codes, Index count);
void decode(const int8_t* codes, Encoding encoding, float* x, Index count);

struct Interval {
  float low, high;
};
// It includes 0. Its `high` is NaN if an element is not finite.
Interval interval_of(const float* x, Index count);

// Writes whole blocks, the last one padded with zeros.
void round_blocks(const float* x, Index count, int8_t* codes, RoundedBlock* blocks);
// The blocks of codes that all have one scale.
void describe_blocks(const int8_t* codes, float scale, RoundedBlock* blocks, Index block_count);

// The same codes as from int8::plain::add. `out` may be `a`.
void add_codes(const int8::Sum& sum, const int8_t* a, const int8_t* b, int8_t* out, Index count);

// Entry 0 of the table is for code -128. `out` may be `x`.
void look_up_codes(const int8_t* table, const int8_t* x, int8_t* out, Index count);

// (a - a_zero_point) * (b - b_zero_point). It writes whole vectors.
void multiply_codes(const int8_t* a, int32_t a_zero_point, const int8_t* b, int32_t b_zero_point, int32_t* products,
                    Index count);

// Folds a patch of pixels, each of `channels` codes.
struct Patch {
  const int8_t* corner;
  Index rows, columns;
  Index row_step, column_step;
  Index channels;
};
void max_of_patch(const Patch& patch, int8_t* out);
// Writes whole vectors.
void sum_of_patch(const Patch& patch, int32_t zero_point, int32_t* sums);

}  // namespace wick::quantized
