// Decodes the nodes of a verified payload.
#pragma once

#include "backends/xnnpack/graph.h"
#include "backends/xnnpack/payload_generated.h"

namespace wick::xnnpack {

// The node's inputs and output are left as the payload's ids.
Status read_node(const payload::Node& stored, Node& node, Diagnostic& error);

Status read_dims(const flatbuffers::Vector<uint32_t>* stored, Dims& dims, Diagnostic& error);

}  // namespace wick::xnnpack
