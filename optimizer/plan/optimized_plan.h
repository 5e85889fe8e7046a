// What the optimizer gives its callers, who need know nothing of graphs.
#pragma once

#include <vector>

#include "runtime/plan.h"

namespace wick::optimizer {

class OptimizedPlan : public Plan {
 public:
  virtual ~OptimizedPlan() = default;

  // This plan's indices for Dataflow::state.
  virtual const std::vector<int32_t>& state() const = 0;
};

}  // namespace wick::optimizer
