// The time of batches of transforms on one thread. Arguments: the length, and the number of lines.
#include <benchmark/benchmark.h>
#include <hwy/aligned_allocator.h>

#include <algorithm>
#include <vector>

#include "kernels/fft/tuned.h"

namespace wick::fft {
namespace {

void transform(benchmark::State& state, const Engine& engine, Kind kind) {
  const Index length = state.range(0);
  const Index sizes[] = {state.range(1), length};
  const Index input_strides[] = {input_count(kind, length), 1};
  const Index output_strides[] = {output_count(kind, length), 1};
  // Aligned, as a method's tensors are.
  const Index floats = 2 * sizes[0] * length;
  const auto input = hwy::AllocateAligned<float>(floats);
  const auto output = hwy::AllocateAligned<float>(floats);
  std::fill_n(input.get(), floats, 0.5F);
  const Extent extent = extent_of(kind, static_cast<int32_t>(length), false);
  std::vector<float> tables(2 * extent.tables);
  const auto work = hwy::AllocateAligned<float>(2 * engine.work_size(extent.buffer, 1));
  int64_t built_for = 0;
  const auto run = [&] {
    engine.run({kind, Normalization::kNone, length, 1, sizes, input.get(), input_strides, output.get(), output_strides},
               {&built_for, tables.data(), work.get()}, Workers());
  };
  run();  // Builds the tables and touches the pages.
  for ([[maybe_unused]] auto iteration : state) {
    run();
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(state.iterations() * sizes[0]);
}

void shapes(benchmark::internal::Benchmark* family) {
  family->ArgsProduct({{400, 512, 1009, 4096}, {256}})->ArgsProduct({{512, 4096, 48000, 1 << 20}, {1}});
  family->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(transform, tuned_r2c, kTunedFloat, Kind::kRealToHalf)->Apply(shapes);
BENCHMARK_CAPTURE(transform, tuned_c2r, kTunedFloat, Kind::kHalfToReal)->Apply(shapes);
BENCHMARK_CAPTURE(transform, tuned_c2c, kTunedFloat, Kind::kForward)->Apply(shapes);
BENCHMARK_CAPTURE(transform, plain_r2c, kPlainFloat, Kind::kRealToHalf)->Apply(shapes);

}  // namespace
}  // namespace wick::fft
