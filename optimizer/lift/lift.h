// Turns a plan into a graph.
#pragma once

#include "optimizer/ir/graph.h"
#include "optimizer/lift/stretches.h"
#include "runtime/host/dataflow.h"
#include "runtime/instance.h"

namespace wick::optimizer {

// Both fail the graph if the plan shares memory between tensors in a way that is no plain view.

// For a plan without control flow.
void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, Graph& graph);
void lift(const Plan& plan, const Dataflow& dataflow, const Instance& instance, const Stretches& stretches,
          const Stretch& stretch, Graph& graph);

}  // namespace wick::optimizer
