// Rates of attention, with the heads side by side in each row, as linear layers write them.
#include <benchmark/benchmark.h>
#include <hwy/aligned_allocator.h>

#include "kernels/attention/attention.h"
#include "runtime/host/thread_pool.h"

namespace wick {
namespace {

void attention(benchmark::State& state, AttentionSizes sizes) {
  HostThreadPool pool(static_cast<int>(state.range(0)));
  const Index width = sizes.heads * sizes.depth;
  const Index key_width = sizes.key_heads * sizes.depth;
  const Index count = sizes.queries * width + 2 * sizes.keys * key_width;
  const auto inputs = hwy::AllocateAligned<float>(count);
  for (Index i = 0; i < count; ++i) inputs[i] = static_cast<float>(i * 7919 % 1009) * 0.002F - 1;
  const auto out = hwy::AllocateAligned<float>(sizes.queries * width);
  const auto scratch = hwy::AllocateAligned<float>(pool.size() * attention_scratch_floats(sizes));
  const float* keys = inputs.get() + sizes.queries * width;
  const AttentionProblem problem{.sizes = sizes,
                                 .q = {inputs.get(), 0, sizes.depth, width, 1},
                                 .k = {keys, 0, sizes.depth, key_width, 1},
                                 .v = {keys + sizes.keys * key_width, 0, sizes.depth, key_width, 1},
                                 .out = {out.get(), 0, sizes.depth, width, 1}};
  for ([[maybe_unused]] auto run : state) attend(Workers(&pool), problem, scratch.get());
  state.counters["FLOP"] = {4.0 * static_cast<double>(sizes.queries * sizes.keys * width),
                            benchmark::Counter::kIsIterationInvariantRate};
}

void threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(attention, long, {1, 6, 6, 1500, 1500, 64, 64})->Apply(threads);
BENCHMARK_CAPTURE(attention, medium, {1, 12, 12, 199, 199, 64, 64})->Apply(threads);
BENCHMARK_CAPTURE(attention, small_heads, {1, 12, 12, 128, 128, 32, 32})->Apply(threads);
BENCHMARK_CAPTURE(attention, decode, {1, 9, 3, 1, 512, 64, 64})->Apply(threads);

}  // namespace
}  // namespace wick
