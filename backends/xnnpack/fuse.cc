#include "backends/xnnpack/fuse.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace wick::xnnpack {
namespace {

// Applies the bounds of `later` after those of `node`. False if that would leave only one value, which XNNPACK refuses.
bool add_bounds(Node& node, const Node& later) {
  const float min = std::max(node.min, later.min);
  const float max = std::min(node.max, later.max);
  if (!(min < max)) return false;
  node.min = min;
  node.max = max;
  return true;
}

// Each rule takes the nodes in order, and passes what should stand in their place to keep().
class Fusion {
 public:
  explicit Fusion(Graph& graph) : graph_(graph) {}

  void run() {
    for (const auto rule : {&Fusion::fold_clamp, &Fusion::dequantize_late, &Fusion::run_on_codes,
                            &Fusion::drop_repetition, &Fusion::fold_clamp}) {
      start_sweep();
      for (Node& node : std::exchange(graph_.nodes, {})) {
        for (Id& id : node.inputs) id = stand_in_[id];
        (this->*rule)(std::move(node));
      }
      remove_unused(graph_);
    }
  }

 private:
  void start_sweep() {
    const size_t count = graph_.operands.size();
    producer_.assign(count, -1);
    stand_in_.resize(count);
    std::iota(stand_in_.begin(), stand_in_.end(), 0);
    uses_.assign(count, 0);
    for (const Port& port : graph_.outputs) ++uses_[port.operand];
    for (const Node& node : graph_.nodes) {
      for (const Id id : node.inputs) ++uses_[id];
    }
  }

  void keep(Node node) {
    producer_.resize(graph_.operands.size(), -1);
    producer_[node.output] = std::ssize(graph_.nodes);
    graph_.nodes.push_back(std::move(node));
  }

  Type type_of(Id id) const { return graph_.operands[id].type; }
  Node* producer_of(Id id) { return producer_[id] < 0 ? nullptr : &graph_.nodes[producer_[id]]; }
  Node* private_producer_of(Id id) { return uses_[id] == 1 ? producer_of(id) : nullptr; }

  bool converts(const Node* node, Type from, Type to) const {
    return node != nullptr && node->op == Op::kConvert && type_of(node->inputs[0]) == from &&
           type_of(node->output) == to;
  }

  // Replaces a dequantized operand with its codes.
  bool take_codes(Id& id) {
    const Node* producer = producer_of(id);
    if (!converts(producer, Type::kInt8, Type::kFloat32) || producer->is_clamped()) return false;
    id = producer->inputs[0];
    return true;
  }

  void fold_clamp(Node node) {
    Node* earlier = node.op == Op::kClamp || node.op == Op::kCopy ? private_producer_of(node.inputs[0]) : nullptr;
    const bool folds = earlier != nullptr && has_same_encoding(graph_.input(node, 0), graph_.operands[node.output]) &&
                       (has_filter(earlier->op) || is_binary(earlier->op) || is_pool(earlier->op) ||
                        earlier->op == Op::kClamp || !node.is_clamped());
    if (!folds || !add_bounds(*earlier, node)) return keep(std::move(node));
    producer_[node.output] = producer_[node.inputs[0]];
    earlier->output = node.output;
  }

  // A node that only picks elements picks the same ones from their codes.
  void dequantize_late(Node node) {
    // No code stands for the minus infinity of a window that sees only padding.
    const bool picks = node.op == Op::kMaxPool ? takes_its_padding(node)
                                               : only_moves(node.op) && node.op != Op::kPad && node.inputs.size() == 1;
    if (!picks || node.is_clamped() || type_of(node.output) != Type::kFloat32 || !take_codes(node.inputs[0])) {
      return keep(std::move(node));
    }
    const Id values = node.output;
    const Operand& source = graph_.input(node, 0);
    const Id codes = node.output = graph_.add({.type = Type::kInt8,
                                               .dims = graph_.operands[values].dims,
                                               .scale = source.scale,
                                               .zero_point = source.zero_point});
    keep(std::move(node));
    keep({.op = Op::kConvert, .inputs = {codes}, .output = values});
  }

  void run_on_codes(Node node) {
    if (!converts(&node, Type::kFloat32, Type::kInt8)) return keep(std::move(node));
    if (take_codes(node.inputs[0])) {
      if (has_same_encoding(graph_.input(node, 0), graph_.operands[node.output])) node.op = Op::kCopy;
      return keep(std::move(node));
    }
    const Node* earlier = private_producer_of(node.inputs[0]);
    if (earlier == nullptr || has_filter(earlier->op) || earlier->op == Op::kConvert) return keep(std::move(node));
    Node on_codes = *earlier;
    on_codes.output = node.output;
    const bool all_codes =
        std::all_of(on_codes.inputs.begin(), on_codes.inputs.end(), [&](Id& id) { return take_codes(id); });
    keep(all_codes && add_bounds(on_codes, node) ? std::move(on_codes) : std::move(node));
  }

  // An earlier operand that holds the result of `node`, or else that result itself.
  Id earlier_result(const Node& node) const {
    const Operand& out = graph_.operands[node.output];
    if (node.is_clamped()) return node.output;
    if ((node.op == Op::kClamp || node.op == Op::kCopy) && has_same_encoding(graph_.input(node, 0), out))
      return node.inputs[0];
    if (out.type != Type::kDynamicInt8) return node.output;
    const auto same = std::find_if(graph_.nodes.rbegin(), graph_.nodes.rend(), [&](const Node& other) {
      const Operand& result = graph_.operands[other.output];
      return other.inputs == node.inputs && result.type == out.type && result.row_dims == out.row_dims;
    });
    return same != graph_.nodes.rend() ? same->output : node.output;
  }

  // The node stays until it is seen to be unused, since it may write an output.
  void drop_repetition(Node node) {
    stand_in_[node.output] = earlier_result(node);
    if (stand_in_[node.output] == node.output || type_of(node.output) != Type::kDynamicInt8) keep(std::move(node));
  }

  Graph& graph_;
  std::vector<Index> producer_;  // Its place among the nodes that were kept.
  std::vector<Id> stand_in_;
  std::vector<int> uses_;  // When the sweep began.
};

}  // namespace

void fuse(Graph& graph) { Fusion(graph).run(); }

}  // namespace wick::xnnpack
