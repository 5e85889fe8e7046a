#include "backends/optimizer/constant_store.h"

#include <algorithm>

#include "runtime/host/weight_memory.h"

namespace wick::optimizer {

std::shared_ptr<std::byte> allocate_constant(Index size) {
  std::shared_ptr<std::byte> bytes = allocate_weights(static_cast<size_t>(size));
  if (bytes != nullptr) std::fill_n(bytes.get(), size, std::byte{0});
  return bytes;
}

}  // namespace wick::optimizer
