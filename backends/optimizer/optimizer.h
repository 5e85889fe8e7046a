// Load-time rewriting for hosts.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/optimizer/constant_store.h"
#include "backends/optimizer/graph.h"
#include "backends/optimizer/graph_plan.h"

namespace wick::optimizer {

// The app's operators, with the tuned ones in the place of those of the same name, and the fused ones added.
std::vector<const Operator*> with_tuned_operators(Registry portable);

void run_passes(Graph& graph);

// Null if the method must run as written. The instance's operators are those of with_tuned_operators().
// With WICK_PRINT_GRAPH set in the environment, prints the graph after the pass of that name, or after "all".
std::unique_ptr<GraphPlan> optimize(const Plan& plan, const Dataflow& dataflow, const Instance& instance,
                                    ConstantStore& constants, Workers workers, std::string& why_not);

// Says, if WICK_PRINT_GRAPH is set, why a method runs as written.
void note_fallback(std::string_view reason);

}  // namespace wick::optimizer
