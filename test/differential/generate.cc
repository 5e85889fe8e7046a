#include "test/differential/generate.h"

#include <stdexcept>

#include "test/differential/patterns.h"
#include "test/differential/writer.h"

namespace wick::differential {
namespace {

using Patterns = std::vector<Builder::Pattern>;

struct Kind {
  std::string_view name;
  int share;  // Of the seeds. Graphs that are slow to check have small ones.
  Patterns first;
  Patterns later;
  int most_later;
};

const std::vector<Kind>& all_kinds() {
  static const Patterns kGeneral = {elementwise, elementwise, elementwise, movement, movement,
                                    movement,    reduction,   product,     row_norm, indexing};
  static const Patterns kImages = {convolution, convolution, pool,     pool,     upsampling, channel_norm,
                                   elementwise, elementwise, movement, movement, reduction,  product};
  static const Patterns kQuantized = {static_quantization, static_quantization, dynamic_quantization,
                                      quantized_weights};
  static const std::vector<Kind> kKinds = {
      {"general", 10, kGeneral, kGeneral, 10},
      {"linear", 7, {product}, {product, product, elementwise, movement, row_norm}, 4},
      {"norm", 10, {row_norm, row_norm, channel_norm}, {row_norm, elementwise, movement}, 2},
      {"attention", 16, {attention}, {elementwise, movement, product}, 1},
      {"convolution", 15, {convolution}, kImages, 6},
      {"wide_convolution", 2, {wide_convolution}, {elementwise, pool, movement, convolution}, 2},
      {"network", 6, {network}, {elementwise, pool, movement, reduction}, 2},
      {"blocks", 3, {blocks}, {elementwise, pool, movement, reduction, row_norm}, 2},
      {"long_mean", 1, {long_mean}, {}, 0},
      {"pool", 4, {pool, pool, upsampling}, kImages, 3},
      {"indexing", 3, {indexing}, kGeneral, 3},
      {"audio", 5, {spectrum}, {elementwise, movement, convolution}, 2},
      {"state", 8, {recurrence, cache}, {recurrence, cache, elementwise, movement, movement, product, convolution}, 4},
      {"control_flow", 5, {branches, loop}, {branches, loop, elementwise, movement, product, recurrence, cache}, 3},
      {"quantized", 8, kQuantized, {static_quantization, quantized_weights, elementwise, movement, pool}, 2},
      {"delegated", 5, {convolution, convolution, product, row_norm, attention}, kImages, 6},
      {"delegated_quantized", 2, kQuantized, {static_quantization, elementwise, movement, pool}, 2},
  };
  return kKinds;
}

const Kind& find_kind(uint64_t seed) {
  uint64_t total = 0;
  for (const Kind& kind : all_kinds()) total += kind.share;
  auto ticket = static_cast<int>(seed % total);
  const Kind* kind = all_kinds().data();
  while ((ticket -= kind->share) >= 0) ++kind;
  return *kind;
}

Traits draw_traits(Random& random, std::string_view kind) {
  const bool is_quantized = kind.ends_with("quantized");
  const bool is_delegated = kind.starts_with("delegated");
  Traits traits{
      .dynamic = random.chance(0.4),
      .empty = random.chance(0.06),
      .finite = is_quantized || is_delegated,
      .channels_last = random.chance(0.12),
      .spelling = {
          .aliases_views = random.chance(0.75), .reuses_memory = random.chance(0.75), .delegates = is_delegated}};
  if (!is_quantized && random.chance(0.12)) traits.real = random.one_of({WICK_FLOAT16, WICK_BFLOAT16});
  return traits;
}

}  // namespace

std::vector<std::string_view> kinds() {
  std::vector<std::string_view> names;
  for (const Kind& kind : all_kinds()) names.push_back(kind.name);
  return names;
}

std::string_view kind_of(uint64_t seed) { return find_kind(seed).name; }

Graph generate(uint64_t seed) {
  const Kind& kind = find_kind(seed);
  Random random(seed);
  for (int tries = 0; tries < 1000; ++tries) {
    Builder builder(seed * 1000 + tries + 1, draw_traits(random, kind.name));
    if (!builder.attempt(random.one_of(kind.first))) continue;
    for (int count = random.between(0, kind.most_later); count > 0; --count) builder.attempt(random.one_of(kind.later));
    try {
      Graph graph = builder.finish();
      write_file(graph);
      return graph;
    } catch (const Unfit&) {
      continue;
    }
  }
  throw std::runtime_error("no graph of the kind " + std::string(kind.name) + " is valid");
}

}  // namespace wick::differential
