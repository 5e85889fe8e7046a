// Seeded operands for tests of matrix kernels. Each is an allocation of its exact size, so sanitizers see any overrun.
#pragma once

#include <limits>
#include <random>
#include <vector>

#include "kernels/gemm/gemm.h"

namespace wick {

class TestData {
 public:
  Index below(Index limit) { return static_cast<Index>(random_() % limit); }

  float* filled(Index count, float value = std::numeric_limits<float>::quiet_NaN()) {
    return arrays_.emplace_back(std::max<Index>(count, 1), value).data();
  }

  // Between -1 and 1.
  float* random(Index count) {
    float* values = filled(count);
    for (Index i = 0; i < count; ++i) values[i] = static_cast<float>(below(2001) - 1000) / 1000;
    return values;
  }

  // Mostly row-major or column-major, and sometimes with gaps or repeats.
  Matrix matrix(Index rows, Index columns) {
    constexpr Index kSteps[] = {1, 1, 1, 1, 1, 0, 2, 3};
    const Index step = kSteps[below(std::size(kSteps))];
    Matrix result = below(2) == 0 ? Matrix{nullptr, columns * step + below(2), step}
                                  : Matrix{nullptr, step, rows * step + below(2)};
    const Index last =
        std::max<Index>(rows - 1, 0) * result.row_stride + std::max<Index>(columns - 1, 0) * result.column_stride;
    result.data = random(last + 1);
    return result;
  }

 private:
  std::mt19937 random_{1};
  std::vector<std::vector<float>> arrays_;
};

// Splits work as for several threads, but runs it on one, last task first.
class PretendPool final : public ThreadPool {
 public:
  explicit PretendPool(int size) : size_(size) {}

  void run(Index tasks, FunctionRef<void(Index, int)> task) override {
    for (Index i = tasks - 1; i >= 0; --i) task(i, static_cast<int>(i % size_));
  }
  int size() const override { return size_; }

 private:
  int size_;
};

}  // namespace wick
