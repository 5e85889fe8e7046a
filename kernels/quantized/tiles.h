// The one table of inner loops for narrow products: a line for each type of activations, format of weights and set of
// processor features. It gives the dispatch, the tests and the benchmark.
#pragma once

#include <span>

#include "kernels/quantized/features.h"
#include "kernels/quantized/weights.h"

namespace wick::quantized {

enum class Activations : uint8_t {
  kCodes,   // int8. The sums are int32, exact, and wrap around. Scales are left to the caller.
  kBlocks,  // int8, with a RoundedBlock for every kBlockDepth. The sums are scaled floats.
  kFloats,  // float32, which a line for 16-bit weights rounds likewise. The sums are scaled floats.
};

// With kInt8 weights, no code may be -128.
struct RoundedBlock {
  float scale;
  int32_t offset;  // -8 times the sum of the codes, which makes up for the 8 in a nibble.
};

struct Rows {
  const std::byte* at(Index row) const { return data + row * stride; }

  const std::byte* data;
  Index stride;  // In bytes.
};

// Some rows times some panels.
struct Strip {
  Rows rows;
  Index row_count;
  const RoundedBlock* blocks;  // Of kBlocks: [rows, depth / kBlockDepth].
  Weights weights;             // From the first panel on.
  Index panels;
  Index depth;  // A multiple of the line's.
  std::byte* sums;
  Index sums_stride;  // In bytes.
};

struct Kernel {
  // What depths are rounded up to.
  Index depth_unit() const {
    return activations == Activations::kCodes || bits_of(format) == 16 ? kChunkDepth : kBlockDepth;
  }
  Index element_size() const { return activations == Activations::kFloats ? 4 : 1; }

  const char* name;
  Activations activations;
  Format format;
  Features needs;
  Index tile_rows;
  // Codes may be read up to a multiple of kChunkDepth, since the weights there are zeros.
  void (*multiply)(const Strip& strip);
  // Null if the tiles read rows as they are. It writes `count` rows, rounded up to even, of `depth` elements, padded.
  void (*arrange)(Rows from, Index count, Index depth, std::byte* to, Index to_stride) = nullptr;
  Index arranged_size = 0;  // Of an element.
  int32_t code_offset = 0;  // What arranging adds to each code.
  Index lanes = 0;          // Of its Excess.
};

// Those of the SIMD level in use, the best first, whether or not the processor has their features.
std::span<const Kernel> all_kernels();

// Null if the processor has none. Asked for kInt8ByEights, it gives one for kInt8 if that is as good.
const Kernel* find_kernel(Activations activations, Format format, Features features);

// Whether codes are multiplied as fast as a library that was written for this processor would.
bool has_fast_codes();

}  // namespace wick::quantized
