// Turns a plan into a graph.
#pragma once

#include "backends/optimizer/graph.h"
#include "runtime/host/dataflow.h"
#include "runtime/instance.h"

namespace wick::optimizer {

// Fails the graph if the plan has jumps or moves, or shares memory between tensors in a way that is no plain view.
void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, Graph& graph);

}  // namespace wick::optimizer
