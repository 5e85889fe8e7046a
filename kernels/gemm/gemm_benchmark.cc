// Rates of matrix products. Successive runs take different weights, which so come from memory as they do in a model.
#include <benchmark/benchmark.h>

#include <hwy/aligned_allocator.h>

#include <algorithm>

#include "kernels/gemm/gemm.h"
#include "runtime/host/thread_pool.h"

namespace wick {
namespace {

constexpr Index kWeightFloats = Index{32} << 20;

hwy::AlignedFreeUniquePtr<float[]> filled(Index count) {
  auto floats = hwy::AllocateAligned<float>(count);
  for (Index i = 0; i < count; ++i) floats[i] = static_cast<float>(i % 61) * 0.01F - 0.3F;
  return floats;
}

void linear(benchmark::State& state, bool packed) {
  static const auto weights = filled(kWeightFloats);
  const Index rows = state.range(0);
  const Index depth = state.range(1);
  const Index columns = state.range(2);
  HostThreadPool pool(static_cast<int>(state.range(3)));
  const auto a = filled(rows * depth);
  const auto c = filled(rows * columns);
  const auto scratch = filled(pool.size() * gemm_scratch_floats(depth, columns));
  Gemm product{
      .rows = rows, .columns = columns, .depth = depth, .a = {a.get(), depth}, .c = c.get(), .c_stride = columns};
  product.epilogue.bias = {weights.get(), 0};
  const Index size = packed_floats(depth, columns);
  Index turn = 0;
  for ([[maybe_unused]] auto run : state) {
    product.b = {weights.get() + turn++ % (kWeightFloats / size) * size, 1, depth};
    product.packed_b = packed ? product.b.data : nullptr;
    gemm(Workers(&pool), product, scratch.get());
  }
  state.counters["FLOP"] = {2.0 * static_cast<double>(rows * depth * columns),
                            benchmark::Counter::kIsIterationInvariantRate};
  state.SetBytesProcessed(state.iterations() * depth * columns * 4);
}

void shapes(benchmark::internal::Benchmark* benchmark) {
  constexpr int64_t kShapes[][3] = {{1, 576, 1536},    {4, 576, 1536},   {16, 576, 1536},  {128, 384, 384},
                                    {128, 384, 1536},  {128, 1536, 384}, {199, 768, 3072}, {199, 3072, 768},
                                    {1500, 384, 1536}, {1500, 1536, 384}};
  for (const int64_t threads : {1, 2}) {
    for (const auto& shape : kShapes) benchmark->Args({shape[0], shape[1], shape[2], threads});
  }
  benchmark->ArgNames({"m", "k", "n", "threads"})->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(linear, packed, true)->Apply(shapes);
BENCHMARK_CAPTURE(linear, in_place, false)->Apply(shapes);

}  // namespace
}  // namespace wick
