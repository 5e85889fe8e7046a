// Reads the payload that the exporter's XNNPACK partitioner writes.
#pragma once

#include <string_view>

#include "backends/xnnpack/graph.h"
#include "runtime/plan.h"

namespace wick::xnnpack {

inline constexpr std::string_view kBackendId = "XnnpackBackend";

// The graph has passed validate(). Its constants point into the payload and the named data.
Status read_payload(const DelegateSpec& spec, Graph& graph, Diagnostic& error);

// The position of the first output among the call's arguments.
Status count_payload_inputs(const DelegateSpec& spec, Index& count, Diagnostic& error);

}  // namespace wick::xnnpack
