// Decides what is computed when, and which tensors share memory. Every node has a call by now.
#pragma once

#include "optimizer/ir/graph.h"

namespace wick::optimizer {

// Computes what depends on no input, unless keeping the result would take much more memory than making it does.
void fold_constants(Graph& graph);

// Changes a cache in its own memory, where the graph writes a changed copy and then assigns that back.
void update_in_place(Graph& graph);

// Lays a copy in the memory of its source wherever that holds the same bytes in the same order.
void make_views(Graph& graph);

// Gives views and updated tensors their hosts, and copies whatever an update would destroy while it is still needed.
// No node may be added or moved afterwards.
void settle_updates(Graph& graph);

}  // namespace wick::optimizer
