#include "kernels/gemm/gemm.h"

#include <cmath>
#include <limits>
#include <vector>

#include "kernels/gemm/test_data.h"
#include "kernels/simd/every_level.h"

namespace wick {
namespace {

enum class Source { kPlain, kPacked, kGenerated };

constexpr float kSlope = 0.25F;

double activated(Activation activation, double x) {
  const double results[] = {x,
                            std::max(x, 0.0),
                            x * std::erfc(-x * std::sqrt(0.5)) / 2,
                            x * (1 + std::tanh(0.7978845608 * (x + 0.044715 * x * x * x))) / 2,
                            x / (1 + std::exp(-x)),
                            1 / (1 + std::exp(-x)),
                            std::tanh(x),
                            x * std::clamp(x + 3, 0.0, 6.0) / 6,
                            x > 0 ? x : x * kSlope};
  return results[static_cast<int>(activation)];
}

double exact_element(const Gemm& product, Index row, Index column) {
  const Epilogue& epilogue = product.epilogue;
  double sum = 0;
  for (Index k = 0; k < product.depth; ++k) sum += double{*product.a.at(row, k)} * *product.b.at(k, column);
  sum = sum * epilogue.scale + (epilogue.bias.data != nullptr ? *epilogue.bias.at(row, column) : 0);
  sum = activated(epilogue.activation, sum) +
        (epilogue.residual.data != nullptr ? *epilogue.residual.at(row, column) : 0);
  return std::clamp<double>(sum, epilogue.low, epilogue.high);
}

// Draws the layouts, the epilogue and the number of threads.
void check_product(TestData& data, Index rows, Index depth, Index columns, Source source) {
  constexpr float kUntouched = 1234.5F;
  Gemm product{.rows = rows, .columns = columns, .depth = depth};
  product.a = data.matrix(rows, depth);
  product.b = data.matrix(depth, columns);
  product.c_stride = columns + data.below(2);
  product.c = data.filled(rows * product.c_stride, kUntouched);
  product.epilogue.scale = data.below(2) == 0 ? 1 : 0.25F;
  product.epilogue.activation = static_cast<Activation>(data.below(static_cast<Index>(Activation::kLast) + 1));
  product.epilogue.slopes = {data.filled(columns, kSlope), 0, data.below(2)};
  if (data.below(4) == 0) product.epilogue.low = -0.5F;
  if (data.below(4) == 0) product.epilogue.high = 0.75F;
  if (data.below(2) == 0) product.epilogue.bias = data.matrix(rows, columns);
  if (data.below(2) == 0) product.epilogue.residual = data.matrix(rows, columns);

  const auto write = [&](const Block& block, float* panels) {
    pack_panels(product.b.from(block.first_row, block.first_column), block.rows, block.columns, panels);
  };
  const PanelWriter writer = write;
  if (source == Source::kGenerated) product.generated_b = &writer;
  if (source == Source::kPacked) {
    float* panels = data.filled(packed_floats(depth, columns));
    write({0, depth, 0, columns}, panels);
    product.packed_b = panels;
  }
  PretendPool pool(1 + static_cast<int>(data.below(4)));
  gemm(Workers(&pool), product, data.filled(pool.size() * gemm_scratch_floats(depth, columns)));

  for (Index row = 0; row < rows; ++row) {
    for (Index column = 0; column < product.c_stride; ++column) {
      ASSERT_NEAR(product.c[row * product.c_stride + column],
                  column < columns ? exact_element(product, row, column) : kUntouched, 1e-6 * double(depth + 2))
          << rows << " x " << depth << " x " << columns << " at " << row << ", " << column;
    }
  }
}

WICK_SIMD_SUITE(MatrixProduct);

TEST_P(MatrixProduct, MatchesExactSumsAroundEveryTileSize) {
  TestData data;
  for (Index rows = 0; rows <= 14; ++rows) {
    for (const Index columns : {0, 1, 3, 4, 7, 8, 9, 16, 17, 31, 48, 64, 65, 83}) {
      for (const Source source : {Source::kPlain, Source::kPlain, Source::kPacked, Source::kGenerated}) {
        check_product(data, rows, data.below(40), columns, source);
      }
    }
  }
}

TEST_P(MatrixProduct, MatchesExactSumsAcrossBlocksAndThreads) {
  TestData data;
  for (const Source source : {Source::kPlain, Source::kPlain, Source::kPlain, Source::kPacked, Source::kGenerated}) {
    check_product(data, 13, 801, 203, source);
    check_product(data, 2, 530, 301, source);
    check_product(data, 301, 90, 21, source);
    check_product(data, 700, 500, 1, source);
  }
}

TEST_P(MatrixProduct, KeepsNanInItsOwnRow) {
  TestData data;
  float* a = data.filled(7 * 5, 1);
  a[2 * 5 + 3] = std::numeric_limits<float>::quiet_NaN();
  const Gemm product{.rows = 7,
                     .columns = 9,
                     .depth = 5,
                     .a = {a, 5},
                     .b = {data.filled(5 * 9, 2), 9},
                     .c = data.filled(7 * 9),
                     .c_stride = 9,
                     .epilogue = {.activation = Activation::kRelu}};
  gemm(product, data.filled(gemm_scratch_floats(5, 9)));
  for (Index i = 0; i < 7 * 9; ++i) EXPECT_TRUE(i / 9 == 2 ? std::isnan(product.c[i]) : product.c[i] == 10) << i;
}

}  // namespace
}  // namespace wick
