#include "backends/optimizer/optimizer.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <iterator>

#include "backends/optimizer/lift.h"
#include "backends/optimizer/passes/audio/passes.h"
#include "backends/optimizer/passes/fusion/passes.h"
#include "backends/optimizer/passes/general/passes.h"
#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/xnnpack/passes.h"

namespace wick {

Registry tuned_operators();     // Written by //tuned_ops:registry.
Registry inserted_operators();  // Written by :inserted_operators.

namespace optimizer {
namespace {

constexpr const char* kPrintVariable = "WICK_PRINT_GRAPH";

struct Pass {
  std::string_view name;
  void (*run)(Graph&);
};

// clang-format off
constexpr Pass kPasses[] = {
    // Open what was delegated at export, so that patterns can cross its borders.
    {"open_delegates", open_delegates},

    // Bring the graph to the one form that the patterns below expect.
    {"simplify", simplify},
    {"widen_halves", widen_halves},
    {"split_indices", split_indices},

    // Audio.
    {"fuse_stft", fuse_stft},
    {"fuse_istft", fuse_istft},

    // Attention.
    {"fuse_attention", fuse_attention},

    // Norms and the like, before anything takes their parts.
    {"fuse_norms", fuse_norms},
    {"fuse_safe_softmax", fuse_safe_softmax},

    // Regions for XNNPACK.
    {"hand_over_layers", hand_over_layers},
    {"grow_regions", grow_regions},
    {"use_winograd", use_winograd},

    // Layers that XNNPACK did not take.
    {"fuse_linear", fuse_linear},
    {"fuse_convolution", fuse_convolution},
    {"fuse_pools", fuse_pools},
    {"fuse_expanded_indices", fuse_expanded_indices},

    // Elementwise chains, from what is left.
    {"fuse_residuals", fuse_residuals},
    {"spell_out_channel_norms", spell_out_channel_norms},
    {"fuse_elementwise", fuse_elementwise},

    // These hide what patterns look for, so they come last.
    {"fold_constants", fold_constants},
    {"share_results", share_results},
    {"update_in_place", update_in_place},
    {"make_views", make_views},
};
// clang-format on

void print_if_asked(std::string_view stage, const Graph& graph) {
  const char* asked = std::getenv(kPrintVariable);
  if (asked != nullptr && stage == asked && graph.failure().empty()) std::fputs(to_text(graph).c_str(), stderr);
}

// Where both have a name, the first wins.
std::vector<const Operator*> merged(Registry first, Registry second) {
  std::vector<const Operator*> all;
  std::set_union(first.begin(), first.end(), second.begin(), second.end(), std::back_inserter(all),
                 [](const Operator* a, const Operator* b) { return a->name < b->name; });
  return all;
}

}  // namespace

void note_fallback(std::string_view reason) {
  if (std::getenv(kPrintVariable) != nullptr)
    std::fprintf(stderr, "runs as written: %s\n", std::string(reason).c_str());
}

std::vector<const Operator*> with_tuned_operators(Registry portable) {
  return merged(merged(tuned_operators(), portable), inserted_operators());
}

void run_passes(Graph& graph) {
  if (graph.failure().empty()) graph.tidy();
  print_if_asked("lift", graph);
  for (const Pass& pass : kPasses) {
    if (graph.failure().empty()) pass.run(graph);
    if (graph.failure().empty()) graph.tidy();
    print_if_asked(pass.name, graph);
  }
  print_if_asked("all", graph);
}

std::unique_ptr<GraphPlan> optimize(const Plan& plan, const Dataflow& dataflow, const Instance& instance,
                                    ConstantStore& constants, Workers workers, std::string& why_not) {
  if (has_control_flow(plan)) {
    const Stretches stretches = cut_into_stretches(plan, dataflow, instance);
    why_not = stretches.failure;
    if (!why_not.empty()) return nullptr;
    const auto write = [&](const Stretch& stretch, GraphPlan& written) {
      Graph graph(instance.operators(), constants, workers);
      lift(plan, dataflow, instance, stretches, stretch, graph);
      const std::vector<Node*> as_written = graph.nodes();
      run_passes(graph);
      // A stretch that no pass changes would gain only the copies of its results.
      if (!graph.failure().empty() || graph.nodes() == as_written) return false;
      written.add_stretch(graph, dataflow, stretch);
      return true;
    };
    return std::make_unique<GraphPlan>(plan, dataflow, stretches, instance.operators(), write);
  }
  Graph graph(instance.operators(), constants, workers);
  lift(plan, dataflow, instance, graph);
  run_passes(graph);
  why_not = graph.failure();
  if (!why_not.empty()) return nullptr;
  const int64_t shared_size = instance.shares_buffers_with(plan) ? std::ssize(instance.shared()) : 0;
  return std::make_unique<GraphPlan>(graph, plan.outline().name, shared_size);
}

}  // namespace optimizer
}  // namespace wick
