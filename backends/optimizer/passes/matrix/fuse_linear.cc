#include <algorithm>

#include "backends/optimizer/passes/general/copies.h"
#include "backends/optimizer/passes/matrix/passes.h"
#include "backends/optimizer/passes/matrix/patterns.h"

namespace wick::optimizer {
namespace {

struct Linear {
  Index depth() const { return weight->size(transposed ? -1 : -2); }
  Index columns() const { return weight->size(transposed ? -2 : -1); }

  Operand* x;
  Operand* weight;
  bool transposed = false;
  Operand* bias = nullptr;
  Activation activation = Activation::kNone;
  Operand* shape = nullptr;
  Operand* residual = nullptr;
};

bool is_one(const Operand* operand) { return operand->number() && operand->number()->to<double>() == 1; }

bool is_bias(const Operand* operand, Index columns) {
  return is_float(operand) && !operand->dynamic && operand->rank() > 0 && operand->rank() <= 2 &&
         operand->numel() == columns && operand->size(-1) == columns;
}

// The one matrix that a batch repeats, as when the exporter cannot fold the batch of `x @ W` into its rows.
Operand* repeated_matrix(Operand* batch) {
  for (Operand* at = batch; at->rank() >= 2 && at->size(-1) == batch->size(-1) && at->size(-2) == batch->size(-2);
       at = at->producer->argument(0)) {
    if (at->rank() == 2) return at->dynamic ? nullptr : at;
    if (at->producer == nullptr || !(at->producer->is("aten::expand_copy.out") || only_reshapes(*at->producer))) break;
  }
  return nullptr;
}

std::optional<Linear> product_of(const Node& node) {
  if (node.is("aten::mm.out") && node.argument(0)->rank() == 2) return Linear{node.argument(0), node.argument(1)};
  if (node.is("aten::addmm.out") && node.argument(1)->rank() == 2 && is_one(node.argument(3)) &&
      is_one(node.argument(4))) {
    return Linear{node.argument(1), node.argument(2), false, node.argument(0)};
  }
  if (node.is("aten::linear.out")) {
    return Linear{node.argument(0), node.argument(1), true, node.argument(2)->is_none() ? nullptr : node.argument(2)};
  }
  if (node.is("aten::bmm.out") && node.argument(0)->rank() == 3 && node.argument(1)->rank() == 3 &&
      node.argument(0)->size(0) == node.argument(1)->size(0)) {
    if (Operand* matrix = repeated_matrix(node.argument(1))) return Linear{node.argument(0), matrix};
  }
  return std::nullopt;
}

bool is_supported(const Linear& linear, const Operand& out) {
  const Operand& x = *linear.x;
  return is_float(&x) && (x.rank() == 2 || (x.rank() > 0 && x.is_row_major())) &&
         (is_float(linear.weight) || is_half(linear.weight)) && linear.weight->rank() == 2 &&
         linear.weight->numel() > 0 && x.size(-1) == linear.depth() && out.is_dense(ScalarType::kFloat32) &&
         !out.is_constant && !linear.weight->dynamic &&
         (linear.bias == nullptr || is_bias(linear.bias, linear.columns()));
}

// Takes in the views that follow `last`, and gives the last of them.
Node* absorb_views(Linear& linear, Node* last) {
  for (Node* user = last->out()->sole_user(); user != nullptr && user->is_reshape(); user = user->out()->sole_user()) {
    linear.shape = user->argument(1);
    last = user;
  }
  return last;
}

// The other operand of a sum that is all that uses `result`, and that has its layout.
Operand* addend_of(Operand* result) {
  const Node* sum = result->sole_user();
  if (sum == nullptr || !is_sum(*sum) || sum->argument(0) == sum->argument(1)) return nullptr;
  if (sum->out()->sizes != result->sizes || !sum->out()->is_row_major()) return nullptr;
  return sum->argument(sum->argument(0) == result ? 1 : 0);
}

Node* absorb_epilogue(Linear& linear, Node* last) {
  last = absorb_views(linear, last);
  if (Operand* addend = addend_of(last->out());
      addend != nullptr && linear.bias == nullptr && is_bias(addend, linear.columns())) {
    linear.bias = addend;
    last = last->out()->sole_user();
  }
  if (const std::optional<Activated> activated = activation_of(last->out())) {
    linear.activation = activated->activation;
    last = activated->last;
  }
  if (Operand* addend = addend_of(last->out());
      addend != nullptr && addend->numel() == last->out()->numel() && addend->is_row_major()) {
    linear.residual = addend;
    last = last->out()->sole_user();
  }
  return last;
}

// A few rows read the weights best as they are in the file. So does a decoder, and a packed copy for its other methods
// would double its memory, so methods with state pack block by block in each call, at the cost of about six more rows.
bool is_worth_packing(const Graph& graph, const Linear& linear) {
  const bool little_padding = packed_floats(1, linear.columns()) <= linear.columns() + linear.columns() / 8;
  return is_float(linear.weight) && linear.weight->is_constant && graph.state.empty() &&
         linear.x->numel() / linear.depth() > kFewRows && little_padding;
}

Operand* packed_weight(Graph& graph, const Linear& linear) {
  const View view = linear.weight->view();
  const Matrix stored{view.data<float>(), view.stride(0), view.stride(1)};
  const Index width = panel_width();
  return graph.packed(*linear.weight, linear.transposed ? "panels of the transpose" : "panels", ScalarType::kFloat32,
                      {divide_up(linear.columns(), width), linear.depth(), width}, [&](std::byte* bytes) {
                        pack_panels(graph.workers(), linear.transposed ? stored.transposed() : stored, linear.depth(),
                                    linear.columns(), reinterpret_cast<float*>(bytes));
                      });
}

}  // namespace

void fuse_linear(Graph& graph) {
  for (Node* node : graph.nodes()) {
    std::optional<Linear> linear = product_of(*node);
    if (!linear) continue;
    if (!is_float(linear->weight)) continue;
    if (const Node* cast = linear->weight->made_by(kCast);
        cast != nullptr && is_half(cast->argument(0)) && cast->argument(0)->sizes == linear->weight->sizes) {
      linear->weight = cast->argument(0);
    }
    if (const Node* producer = linear->weight->producer;
        producer != nullptr && permutation_of(*producer) == Ints{1, 0}) {
      linear->weight = producer->argument(0);
      linear->transposed = !linear->transposed;
    }
    if (!is_supported(*linear, *node->out())) continue;

    Node* last = absorb_epilogue(*linear, node);
    const bool packs = is_worth_packing(graph, *linear) && graph.materialize(linear->weight) != nullptr;
    graph.replace(last, "wick::linear",
                  {linear->x, packs ? packed_weight(graph, *linear) : linear->weight, linear->transposed,
                   int64_t{linear->columns()}, linear->bias, static_cast<int64_t>(linear->activation), linear->shape,
                   linear->residual, last->out()});
  }
}

}  // namespace wick::optimizer
