// Counts all that this process takes through operator new, mmap() and XNNPACK's allocator, and fails them on request.
// For one thread at a time. Link with --wrap=mmap and --wrap=munmap.
#pragma once

#include <cstdint>

namespace wick::test {

struct MemoryCounts {
  int64_t blocks = 0;  // That are live.
  int64_t bytes = 0;   // In those, as the C library rounds them.
  int64_t largest_request = 0;
  int64_t requests = 0;
  // The requests with these numbers fail.
  int64_t first_failure = -1;
  int64_t last_failure = -1;
};

MemoryCounts& counted_memory();

}  // namespace wick::test
