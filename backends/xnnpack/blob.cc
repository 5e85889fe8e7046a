#include "backends/xnnpack/blob.h"

#include <algorithm>

#include "runtime/host/mapped_file.h"
#include "runtime/host/weight_memory.h"

namespace wick::xnnpack {

Status Blob::allocate_bytes(size_t size, Diagnostic& error) {
  std::shared_ptr<std::byte> bytes = allocate_weights(size);
  WICK_REQUIRE(error, bytes != nullptr, kOutOfMemory, "cannot allocate {} bytes", size);
  bytes_ = {bytes.get(), size};
  owner_ = std::move(bytes);
  return Status::kOk;
}

Status Blob::copy_to_heap(Diagnostic& error) {
  Blob copy;
  std::byte* bytes = nullptr;
  WICK_TRY(copy.allocate(size(), bytes, error));
  std::copy_n(data(), size(), bytes);
  discard();
  *this = std::move(copy);
  return Status::kOk;
}

void Blob::discard() {
  if (owner_ == nullptr) release_mapped_pages(bytes_);
  *this = Blob();
}

}  // namespace wick::xnnpack
