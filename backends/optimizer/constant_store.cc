#include "backends/optimizer/constant_store.h"

#include <algorithm>
#include <new>

#include "runtime/backend.h"
#include "runtime/host/mapped_file.h"

namespace wick::optimizer {

std::shared_ptr<std::byte> allocate_constant(Index size) {
  // Large blocks go straight back to the system when they are freed, which malloc does not promise.
  constexpr Index kLarge = Index{1} << 18;
  const size_t padded = static_cast<size_t>(size) + kSpareBytes;
  if (size >= kLarge) {
    const auto mapping = std::make_shared<Mapping>();
    Diagnostic unused;
    if (Mapping::of_zeros(padded, *mapping, unused) != Status::kOk) return nullptr;
    return {mapping, mapping->bytes().data()};
  }
  static constexpr std::align_val_t kAligned{kAlignment};
  auto* const bytes = static_cast<std::byte*>(operator new(padded, kAligned, std::nothrow));
  if (bytes == nullptr) return nullptr;
  std::fill_n(bytes, padded, std::byte{0});
  return {bytes, [](std::byte* memory) { operator delete(memory, kAligned); }};
}

}  // namespace wick::optimizer
