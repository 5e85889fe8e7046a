// Memory for the weights that a method makes when it loads.
//
// Faulting small pages in takes several times as long as packing the weights that go in them, and most weights are
// smaller than a huge page. So they share large mappings, in which a new block takes the place of those that are freed.
#pragma once

#include <cstddef>
#include <memory>

namespace wick {

inline constexpr size_t kHugePage = size_t{2} << 20;

// Uninitialised, aligned to a cache line, and followed by kSpareBytes of zeros. Null if the system has no such memory.
std::shared_ptr<std::byte> allocate_weights(size_t size);

}  // namespace wick
