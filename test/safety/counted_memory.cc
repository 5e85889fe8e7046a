#include "test/safety/counted_memory.h"

#include <malloc.h>
#include <sys/mman.h>
#include <xnnpack.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>

namespace wick::test {
namespace {

constexpr size_t kPlain = alignof(std::max_align_t);

bool grant(size_t size) {
  MemoryCounts& counts = counted_memory();
  counts.largest_request = std::max(counts.largest_request, static_cast<int64_t>(size));
  const int64_t number = counts.requests++;
  return number < counts.first_failure || number > counts.last_failure;
}

void count(int64_t blocks, size_t size) {
  counted_memory().blocks += blocks;
  counted_memory().bytes += blocks * static_cast<int64_t>(size);
}

void* take_if_granted(size_t size, size_t alignment) {
  void* block = nullptr;
  if (!grant(size) || posix_memalign(&block, std::max(alignment, kPlain), size) != 0) return nullptr;
  count(1, malloc_usable_size(block));
  return block;
}

void* take_or_throw(size_t size, size_t alignment) {
  void* block = take_if_granted(size, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

void give_back(void* block) {
  if (block != nullptr) count(-1, malloc_usable_size(block));
  std::free(block);
}

void* resize(void* /*context*/, void* old, size_t size) {
  void* block = take_if_granted(size, kPlain);
  if (block == nullptr || old == nullptr) return block;
  std::memcpy(block, old, std::min(size, malloc_usable_size(old)));
  give_back(old);
  return block;
}

// XNNPACK keeps the allocator of whoever starts it first.
constexpr xnn_allocator kAllocator{
    .allocate = [](void*, size_t size) { return take_if_granted(size, kPlain); },
    .reallocate = resize,
    .deallocate = [](void*, void* block) { give_back(block); },
    .aligned_allocate = [](void*, size_t alignment, size_t size) { return take_if_granted(size, alignment); },
    .aligned_deallocate = [](void*, void* block) { give_back(block); },
};
[[maybe_unused]] const xnn_status kStarted = xnn_initialize(&kAllocator);

}  // namespace

MemoryCounts& counted_memory() {
  static MemoryCounts counts;
  return counts;
}

}  // namespace wick::test

using namespace wick::test;
using std::align_val_t;
using std::nothrow_t;

// NOLINTBEGIN(performance-no-int-to-ptr): MAP_FAILED.
extern "C" {
decltype(mmap) __real_mmap;
decltype(munmap) __real_munmap;

void* __wrap_mmap(void* address, size_t size, int protection, int flags, int fd, off_t offset) noexcept {
  errno = ENOMEM;
  void* pages = grant(size) ? __real_mmap(address, size, protection, flags, fd, offset) : MAP_FAILED;
  if (pages != MAP_FAILED) count(1, size);
  return pages;
}

int __wrap_munmap(void* pages, size_t size) noexcept {
  count(-1, size);
  return __real_munmap(pages, size);
}
}
// NOLINTEND(performance-no-int-to-ptr)

// The standard library's array forms call these.
void* operator new(size_t size) { return take_or_throw(size, kPlain); }
void* operator new(size_t size, align_val_t alignment) { return take_or_throw(size, static_cast<size_t>(alignment)); }
void* operator new(size_t size, const nothrow_t&) noexcept { return take_if_granted(size, kPlain); }
void* operator new(size_t size, align_val_t alignment, const nothrow_t&) noexcept {
  return take_if_granted(size, static_cast<size_t>(alignment));
}
void operator delete(void* block) noexcept { give_back(block); }
void operator delete(void* block, size_t) noexcept { give_back(block); }
void operator delete(void* block, align_val_t) noexcept { give_back(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { give_back(block); }
