#include "backends/xnnpack/packed_weights.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "runtime/host/out_of_memory.h"

namespace wick::xnnpack {
namespace {

size_t hash_of_sample(const Blob& blob) {
  constexpr size_t kSample = 1024;
  const std::string_view bytes(blob.as<char>().data(), blob.as<char>().size());
  const std::hash<std::string_view> hash;
  return hash(bytes.substr(0, kSample)) * 31 + hash(bytes.substr(bytes.size() / 2, kSample));
}

}  // namespace

Blob PackedWeights::share(Blob packed) {
  std::weak_ptr<const void>& entry = by_size_and_sample_[{packed.size(), hash_of_sample(packed)}];
  const auto size = static_cast<size_t>(packed.size());
  if (auto earlier = entry.lock(); earlier != nullptr && std::memcmp(earlier.get(), packed.data(), size) == 0) {
    return {{static_cast<const std::byte*>(earlier.get()), size}, earlier};
  }
  entry = packed.owner();
  return packed;
}

// The "offsets" that XNNPACK is given are addresses.
WeightsCache::WeightsCache(PackedWeights& shared)
    : provider_{
          .context = this,
          .look_up = [](void*, const xnn_weights_cache_look_up_key*) { return SIZE_MAX; },
          .reserve_space = [](void* self, size_t size) { return static_cast<WeightsCache*>(self)->reserve(size); },
          .look_up_or_insert = [](void* self, const xnn_weights_cache_look_up_key* key, void*,
                                  size_t) { return static_cast<WeightsCache*>(self)->insert(key->kernel); },
          .is_finalized = [](void*) { return true; },
          // NOLINTNEXTLINE(performance-no-int-to-ptr)
          .offset_to_addr = [](void*, size_t offset) { return reinterpret_cast<void*>(offset); },
          .delete_cache = [](void*) { return xnn_status_success; },
      },
      shared_(shared) {}

void* WeightsCache::reserve(size_t size) {
  std::byte* bytes = nullptr;
  Diagnostic ignored;  // XNNPACK reports the failure.
  const Status status = catch_out_of_memory(ignored, [&] {
    packed_.emplace_back();
    return packed_.back().allocate(static_cast<Index>(size), bytes, ignored);
  });
  return status == Status::kOk ? bytes : nullptr;
}

size_t WeightsCache::insert(const void* filter) {
  if (!filters_.empty() && filters_.front().data() == filter) {
    filters_.front().discard();
    filters_.pop_front();
  }
  // XNNPACK takes no failure here. Without the memory to share them, the weights stay this runtime's own.
  Diagnostic ignored;
  static_cast<void>(catch_out_of_memory(ignored, [&] {
    packed_.back() = shared_.share(packed_.back());
    return Status::kOk;
  }));
  return reinterpret_cast<size_t>(packed_.back().data());
}

}  // namespace wick::xnnpack
