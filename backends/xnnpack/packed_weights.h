// Holds weights in XNNPACK's layouts, once for each instance.
#pragma once

#include <xnnpack.h>

#include <deque>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "backends/xnnpack/blob.h"

namespace wick::xnnpack {

// Finds packed weights by their bytes. XNNPACK's own key, the addresses of filter and bias, would confuse layers that
// differ only in scales or shape. Only loads use it, so running methods need no lock.
class PackedWeights {
 public:
  // An earlier blob with the same bytes, if one is still in use, or else `packed`.
  Blob share(Blob packed);

 private:
  std::map<std::pair<Index, size_t>, std::weak_ptr<const void>> by_size_and_sample_;
};

// The weights cache of one XNNPACK runtime, which it must outlive.
class WeightsCache {
 public:
  explicit WeightsCache(PackedWeights& shared);
  WeightsCache(const WeightsCache&) = delete;
  WeightsCache& operator=(const WeightsCache&) = delete;
  ~WeightsCache() = default;

  // Keeps a filter until it is packed and no longer, so that a model is never in memory twice. They come in order.
  void expect(Blob filter) { filters_.push_back(std::move(filter)); }

  xnn_weights_cache_t handle() { return &provider_; }

 private:
  void* reserve(size_t size);
  size_t insert(const void* filter);

  xnn_weights_cache_provider provider_;
  PackedWeights& shared_;
  std::deque<Blob> filters_;
  std::vector<Blob> packed_;
};

}  // namespace wick::xnnpack
