// Memory for the constants that the optimizer makes.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include "kernels/index.h"

namespace wick::optimizer {

// Aligned to kAlignment, with kSpareBytes after it. Null if the system has no such memory.
std::shared_ptr<std::byte> allocate_constant(Index size);

// An instance's packed weights, by the place of their source in the file and by how they were packed. An entry lives as
// long as some method uses it.
using ConstantStore = std::map<std::pair<const void*, std::string>, std::weak_ptr<const void>>;

}  // namespace wick::optimizer
