#include "runtime/context.h"

#include <algorithm>

namespace wick {
namespace {

// Of one array, in whole alignment units.
uint64_t array_bytes(int64_t count, uint32_t size, uint32_t alignment) {
  constexpr int64_t kMaxCount = int64_t{1} << 40;
  const uint64_t bytes = static_cast<uint64_t>(std::clamp<int64_t>(count, 0, kMaxCount)) * size;
  return (bytes + alignment - 1) & ~uint64_t{alignment - 1};
}

}  // namespace

void Needs::add(uint64_t& total, int64_t count, uint32_t size, int copies) const {
  total = std::min(total + array_bytes(count, size, alignment_for(target_.pointer_bytes)) * copies, kTooMuch);
}

Status Context::take(Bytes& from, int64_t count, uint32_t size, int copies, std::byte*& first, size_t& step) {
  const uint64_t each = array_bytes(count, size, kAlignment);
  WICK_REQUIRE(error, each * copies <= from.size(), kOutOfMemory,
               "needs {} bytes of working memory, but only {} were reserved at load", each * copies, from.size());
  first = from.data();
  step = static_cast<size_t>(each);
  from = from.subspan(step * copies);
  return Status::kOk;
}

// SplitMix64: its whole state is one counter, which makes it trivial to save.
uint64_t Context::random_bits() {
  uint64_t bits = random_state_ += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace wick
