// Each line of the table that this processor runs, on one thread.
#include <benchmark/benchmark.h>

#include <string>
#include <vector>

#include "kernels/quantized/layer.h"

namespace wick::quantized {
namespace {

void time_line(benchmark::State& state, const Kernel& kernel) {
  const Index rows = state.range(0);
  const Index depth = state.range(1);
  const Index columns = state.range(2);
  const std::vector<float> zeros(std::max(rows, columns) * depth + kSpareColumns);
  const auto* bytes = reinterpret_cast<const std::byte*>(zeros.data());
  std::vector<float> out(rows * columns);
  std::vector<std::byte> scratch(scratch_bytes(kernel, depth));
  const Encoding encoding{1, 0};
  Layer layer{.images = rows, .groups = 1, .channels = depth, .filters = columns, .x = bytes, .encodings = &encoding};
  layer.results = {.out = out.data(), .stride = columns, .bias = zeros.data()};
  if (kernel.activations == Activations::kCodes) layer.results.column_sums = layer.results.scales = zeros.data();
  if (kernel.activations == Activations::kBlocks) layer.blocks = reinterpret_cast<const RoundedBlock*>(bytes);
  const Weights weights{kernel.format,
                        depth,
                        bytes,
                        {bytes, true, depth / kBlockDepth},
                        {.starts = reinterpret_cast<const int32_t*>(bytes), .lanes = kernel.lanes}};
  for ([[maybe_unused]] auto turn : state) multiply({}, kernel, weights, layer, scratch.data());
  state.SetItemsProcessed(state.iterations() * rows * depth * columns);
}

}  // namespace
}  // namespace wick::quantized

int main(int argc, char** argv) {
  using namespace wick::quantized;
  constexpr const char* kActivations[] = {"codes", "blocks", "floats"};
  for (const Kernel& kernel : all_kernels()) {
    if ((kernel.needs & ~processor_features()) != 0) continue;
    const std::string name = std::string(kActivations[static_cast<int>(kernel.activations)]) + "_by_" +
                             std::to_string(bits_of(kernel.format)) + "_bits/" + kernel.name;
    benchmark::RegisterBenchmark(name, time_line, kernel)->Args({128, 576, 1536})->Args({1, 576, 1536});
  }
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
