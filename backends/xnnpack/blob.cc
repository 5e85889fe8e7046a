#include "backends/xnnpack/blob.h"

#include <algorithm>
#include <new>

#include "runtime/backend.h"
#include "runtime/host/mapped_file.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace wick::xnnpack {
namespace {

constexpr size_t kCacheLine = 64;
constexpr size_t kHugePage = size_t{2} << 20;

}  // namespace

Status Blob::allocate_bytes(size_t size, Diagnostic& error) {
  const std::align_val_t alignment{size >= kHugePage ? kHugePage : kCacheLine};
  auto* bytes = static_cast<std::byte*>(::operator new(size + kSpareBytes, alignment, std::nothrow));
  WICK_REQUIRE(error, bytes != nullptr, kOutOfMemory, "cannot allocate {} bytes", size);
#ifdef MADV_HUGEPAGE
  // Filling small pages takes several times as long as packing the weights that go in them.
  if (size >= kHugePage) madvise(bytes, size - size % kHugePage, MADV_HUGEPAGE);
#endif
  std::fill_n(bytes + size, kSpareBytes, std::byte{0});
  owner_ = std::shared_ptr<std::byte>(bytes, [alignment](std::byte* memory) { ::operator delete(memory, alignment); });
  bytes_ = {bytes, size};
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
