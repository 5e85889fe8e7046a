#pragma once

#include <cstdlib>

namespace wick::test {

// While it lives, methods load without the optimizer's passes and choices of these names.
class Skipping {
 public:
  explicit Skipping(const char* names) { setenv("WICK_SKIP", names, 1); }
  Skipping(const Skipping&) = delete;
  Skipping& operator=(const Skipping&) = delete;
  ~Skipping() { unsetenv("WICK_SKIP"); }
};

}  // namespace wick::test
