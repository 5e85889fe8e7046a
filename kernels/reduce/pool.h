// The step that pooling is made of, along any axis.
#pragma once

#include <cstdint>

#include "kernels/index.h"

namespace wick::reduce {

enum class Pooling : uint8_t { kSum, kMax };

// `count` results, of which number i pools first[i * step + t * tap_step] for each t below `taps`, which is at least 1.
// A NaN wins a maximum. With `continues`, what the results hold takes part.
struct Taps {
  const float* first;
  Index taps, tap_step;
  Index count, step;
};
void pool(Pooling pooling, const Taps& taps, bool continues, float* results);

}  // namespace wick::reduce
