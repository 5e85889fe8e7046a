// What becomes of the sums of a quantized layer, while they are in the cache.
#pragma once

#include "kernels/gemm/gemm.h"
#include "kernels/int8/int8.h"
#include "kernels/quantized/codes.h"

namespace wick::quantized {

// Tables with an entry for each column, and rows of sums, are read up to so many entries beyond their end.
inline constexpr Index kSpareColumns = 32;

// int8::Scaling for each column, in the form that vectors apply fastest. It gives the same codes.
struct Requantization {
  enum Row : uint8_t { kBias, kMultiplier, kRightShift, kHalf, kLeftShift, kRowCount };

  static Index words(Index columns) { return kRowCount * (columns + kSpareColumns); }
  // Gives whether it has a left shift.
  static bool write(const int8::Scaling& scaling, Index column, Index columns, int32_t* table);

  const int32_t* row(Row which) const { return table + which * (columns + kSpareColumns); }

  const int32_t* table = nullptr;
  Index columns = 0;
  bool shifts_left = false;  // Some column's factor is a quarter or more.
  int8::Output output{};
};

struct Results {
  void* out;
  Index stride;  // Of its rows, in elements.

  // With a table the results are codes. They may then be looked up, and be the first term of a sum with others that lie
  // alike.
  Requantization requantization;
  const int8_t* function = nullptr;
  const int8_t* residual = nullptr;
  int8::Sum sum{};

  // Otherwise they are floats: epilogue(sums * scales + bias), where the sums are of codes less their zero point.
  const float* scales = nullptr;  // Null if the sums are floats, and have been scaled.
  // Of each column's weights: int32 of the codes if there are `scales`, and else float32. Null without zero points.
  const void* column_sums = nullptr;
  const float* bias = nullptr;
  Epilogue epilogue;  // Without a scale or a bias.
};

// Those of some neighbouring results.
struct Sums {
  const std::byte* data;
  Index stride;  // In bytes.
  Index rows;
  Index first_result;
  Index first_column, columns;
  // Of the activations, where the results are floats: row r has encodings[r * encoding_step].
  const Encoding* encodings = nullptr;
  Index encoding_step = 0;
  int32_t code_offset = 0;
};

void write_results(const Results& results, const Sums& sums);

}  // namespace wick::quantized
