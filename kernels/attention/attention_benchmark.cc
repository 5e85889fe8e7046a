// Rates of attention, with the heads side by side in each row, as linear layers write them.
#include <benchmark/benchmark.h>
#include <hwy/aligned_allocator.h>

#include <cmath>

#include "kernels/attention/attention.h"
#include "runtime/host/thread_pool.h"

namespace wick {
namespace {

// With `filled`, a mask hides all keys but that many.
void attention(benchmark::State& state, AttentionSizes sizes, Index filled = 0, bool reads_a_cache = false) {
  HostThreadPool pool(static_cast<int>(state.range(0)));
  const Index width = sizes.heads * sizes.depth;
  const Index key_width = width / sizes.group;
  const Index count = sizes.queries * width + 2 * sizes.keys * key_width;
  const auto inputs = hwy::AllocateAligned<float>(count);
  for (Index i = 0; i < count; ++i) inputs[i] = static_cast<float>(i * 7919 % 1009) * 0.002F - 1;
  const auto out = hwy::AllocateAligned<float>(sizes.queries * width);
  const auto scratch = hwy::AllocateAligned<float>(pool.size() * attention_scratch_floats(sizes, 1));
  const float* keys = inputs.get() + sizes.queries * width;
  const Index shape[] = {sizes.heads / sizes.group, sizes.group, 0, 0};
  const Index strides[] = {sizes.group * sizes.depth, sizes.depth, width, 1};
  const Index key_strides[] = {sizes.depth, 0, key_width, 1};
  const AttentionMask mask{{.source = Masking::kWhereFuture, .value = -INFINITY, .offset = filled - 1}};
  const AttentionProblem problem{.sizes = sizes,
                                 .q = {inputs.get(), shape, strides},
                                 .k = {{keys, shape, key_strides}},
                                 .v = {{keys + sizes.keys * key_width, shape, key_strides}},
                                 .out = {out.get(), shape, strides},
                                 .masks = {&mask, filled > 0 ? 1U : 0U},
                                 .reads_a_cache = reads_a_cache};
  for ([[maybe_unused]] auto run : state) attend(Workers(&pool), problem, scratch.get());
  state.counters["FLOP"] = {4.0 * static_cast<double>(sizes.queries * sizes.keys * width),
                            benchmark::Counter::kIsIterationInvariantRate};
}

void threads(benchmark::internal::Benchmark* benchmark) {
  benchmark->ArgName("threads")->Arg(1)->Arg(2)->UseRealTime()->Unit(benchmark::kMicrosecond);
}

BENCHMARK_CAPTURE(attention, long, {6, 1, 1500, 1500, 64, 64})->Apply(threads);
BENCHMARK_CAPTURE(attention, medium, {12, 1, 199, 199, 64, 64})->Apply(threads);
BENCHMARK_CAPTURE(attention, small_heads, {12, 1, 128, 128, 32, 32})->Apply(threads);
BENCHMARK_CAPTURE(attention, decode, {9, 3, 1, 512, 64, 64})->Apply(threads);
BENCHMARK_CAPTURE(attention, hidden_keys_checked, {9, 3, 1, 2048, 64, 64}, 128, false)->Apply(threads);
BENCHMARK_CAPTURE(attention, hidden_keys_trusted, {9, 3, 1, 2048, 64, 64}, 128, true)->Apply(threads);

}  // namespace
}  // namespace wick
