// Finds out how far rounding may move a graph's results, by rounding badly on purpose.
//
// An observer shakes the results of each instruction of the reference by a little more than a correct kernel can be
// off. Whatever follows amplifies that as it would a real rounding error, so an ill-conditioned element gets a wide
// tolerance, and its neighbour keeps a narrow one.
#pragma once

#include <vector>

#include "test/differential/array.h"
#include "test/differential/random.h"

namespace wick::differential {

class Noise {
 public:
  // Odd seeds also do what is allowed but rare, such as spreading a NaN to its Winograd tile.
  explicit Noise(uint64_t seed) : random_(seed), is_harsh_(seed % 2 == 1) {}

  // For Session::observe, with a Noise as the user data.
  static void observe(void* noise, const wick_event* event);

  std::vector<Array> shaken(std::vector<Array> inputs);

 private:
  enum class Error;
  static Error error_of(const char* name);

  void shake(Error error, wick_dtype dtype, std::vector<double>& elements);

  Random random_;
  bool is_harsh_;
};

}  // namespace wick::differential
