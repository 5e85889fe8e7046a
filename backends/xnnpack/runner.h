// Runs one graph with XNNPACK on a call's arguments.
#pragma once

#include <xnnpack.h>

#include <memory>
#include <vector>

#include "backends/xnnpack/graph.h"
#include "backends/xnnpack/packed_weights.h"
#include "backends/xnnpack/subgraph.h"
#include "runtime/backend.h"

namespace wick::xnnpack {

// The memory for intermediate results that the graphs of one method share.
struct Workspace {
  std::unique_ptr<xnn_workspace, Deleter<xnn_release_workspace>> handle;
  // XNNPACK updates every user when it moves the memory, but stops at the first error. So after one, all plan anew.
  uint64_t failures = 0;
  uint64_t limit = UINT64_MAX;  // In bytes, for each graph.
};

class Runner final : public Delegate {
 public:
  Runner(PackedWeights& weights, std::shared_ptr<Workspace> workspace)
      : workspace_(std::move(workspace)), cache_(weights) {}

  // `graph` must be valid.
  Status load(Graph graph, pthreadpool_t threads, Diagnostic& error);
  Status run(Context& ctx, const Arguments& arguments) override;
  void release() override { delete this; }

 private:
  // The inputs and then the outputs.
  struct Binding {
    Port port;
    bool is_output;
    Blob copy;  // Stands in for an argument that XNNPACK cannot use where it is.
  };

  Status take_shape(const Tensor& input, const Port& port, Diagnostic& error);
  Status run_or_throw(Context& ctx, const Arguments& arguments);
  Status prepare_arguments(const Arguments& arguments, Diagnostic& error);
  bool widens(const Port& port) const;
  Status bind(Binding& binding, Tensor& tensor, void*& data, Diagnostic& error);
  Status plan(Diagnostic& error);

  Graph graph_;
  std::shared_ptr<Workspace> workspace_;
  WeightsCache cache_;
  std::unique_ptr<xnn_runtime, Deleter<xnn_delete_runtime>> runtime_;
  std::vector<Binding> bindings_;
  std::vector<xnn_external_value> externals_;  // One for each binding.
  std::vector<Dims> shapes_;                   // One for each operand.
  bool inferred_ = false;                      // Whether all of shapes_ follows from its inputs.
  bool planned_ = false;                       // Whether XNNPACK has those shapes.
  bool bound_ = false;                         // Whether XNNPACK has the pointers in externals_.
  bool has_memory_plan_ = false;               // For any shapes.
  uint64_t failures_seen_ = 0;
};

}  // namespace wick::xnnpack
