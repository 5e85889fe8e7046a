// Load-time rewriting for hosts: lift, raise, fuse, place, plan.
#pragma once

#include <memory>
#include <vector>

#include "optimizer/ir/constant_store.h"
#include "optimizer/ir/report.h"
#include "optimizer/place/precision.h"
#include "optimizer/plan/optimized_plan.h"
#include "runtime/host/dataflow.h"

namespace wick::optimizer {

// The app's operators, with the tuned ones in the place of those of the same name.
std::vector<const Operator*> with_tuned_operators(Registry portable);

// Null if the method must run as written. The instance's operators are those of with_tuned_operators().
// WICK_PRINT_GRAPH and WICK_SKIP in the environment name passes; see docs/optimizer.md.
std::unique_ptr<OptimizedPlan> optimize(const Plan& plan, const Dataflow& dataflow, const Instance& instance,
                                        ConstantStore& constants, Workers workers, Precision precision, Report& report);

}  // namespace wick::optimizer
