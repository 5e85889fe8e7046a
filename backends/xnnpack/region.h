// How a graph that the optimizer built travels to RegionBackend, in the place of a payload.
#pragma once

#include <string_view>

#include "backends/xnnpack/graph.h"
#include "runtime/plan.h"

namespace wick::xnnpack {

inline constexpr std::string_view kRegionBackendId = "wick::xnnpack";

// The graph is valid, and lives until it has been loaded.
inline DelegateSpec spec_of(Graph& region) { return {kRegionBackendId, std::as_bytes(std::span(&region, 1)), nullptr}; }

inline Graph& region_of(const DelegateSpec& spec) {
  return *reinterpret_cast<Graph*>(const_cast<std::byte*>(spec.payload.data()));
}

}  // namespace wick::xnnpack
