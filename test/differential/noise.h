// Finds out how far rounding may move a graph's results, by rounding badly on purpose.
//
// An observer shakes the results of each instruction of the reference by a little more than a correct kernel can be
// off. Whatever follows amplifies that as it would a real rounding error, so an ill-conditioned element gets a wide
// tolerance, and its neighbour keeps a narrow one.
#pragma once

#include <optional>
#include <vector>

#include "test/differential/array.h"
#include "test/differential/random.h"

namespace wick::differential {

class Noise {
 public:
  // Successive seeds take turns at the liberties below, each of which can hide what the plain noise would show.
  explicit Noise(uint64_t seed);

  // For Session::observe, with a Noise as the user data.
  static void observe(void* noise, const wick_event* event);

  std::vector<Array> shaken(std::vector<Array> inputs);

 private:
  enum class Error;
  static Error error_of(const char* name);

  void shake(Error error, wick_dtype dtype, std::vector<double>& elements);

  Random random_;
  bool is_harsh_;  // Zeros and ones move too, and a sum errs as if its terms were about 1, however small it is.
  // What an infinity becomes, all over its Winograd tile. A NaN spreads too.
  std::optional<double> spill_;
  std::optional<double> complex_spill_;  // What a transform makes of it, which some runs try alone.
};

}  // namespace wick::differential
