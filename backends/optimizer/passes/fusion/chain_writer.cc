#include "backends/optimizer/passes/fusion/chain_writer.h"

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "backends/optimizer/passes/general/copies.h"
#include "tuned_ops/elementwise/evaluate.h"

namespace wick::optimizer {
namespace {

using tuned::Chain;
using tuned::Term;
using tuned::ViewStep;

std::optional<ViewStep> piece_of_split(const Node& node, const Operand& piece) {
  const std::optional<Ints> sizes = node.argument(1)->integers();
  const std::optional<int64_t> dim = node.argument(2)->integer();
  const Operand& whole = *node.argument(0);
  if (!sizes || !dim || *dim < -whole.rank() || *dim >= whole.rank() || sizes->size() != node.outputs.size())
    return std::nullopt;
  const Index length = whole.size(static_cast<int>(*dim));
  ViewStep step{.kind = ViewStep::kSlice, .dim = *dim, .step = 1};
  int64_t total = 0;
  for (size_t i = 0; i < sizes->size(); ++i) {
    if ((*sizes)[i] < 0 || (*sizes)[i] > length) return std::nullopt;
    if (node.outputs[i] == &piece) step.end = (step.start = total) + (*sizes)[i];
    total += (*sizes)[i];
  }
  return total == length ? std::optional(step) : std::nullopt;
}

// How a copy views the first argument of its producer, if that is known at load.
std::optional<ViewStep> view_behind(const Operand& copy) {
  const Node& node = *copy.producer;
  if (node.is("aten::split_with_sizes_copy.out")) return piece_of_split(node, copy);
  if (const std::optional<Ints> order = permutation_of(node)) {
    ViewStep step{.kind = ViewStep::kPermute};
    std::copy(order->begin(), order->end(), step.order);
    return step;
  }
  const bool slices = node.is("aten::slice_copy.Tensor_out");
  if (!slices && !node.is("aten::select_copy.int_out")) return std::nullopt;
  int64_t numbers[] = {0, 0, std::numeric_limits<int64_t>::max(), 1};
  for (size_t i = 1; i + 1 < node.arguments.size(); ++i) {
    if (!node.argument(i)->is_none() && !node.argument(i)->integer()) return std::nullopt;
    numbers[i - 1] = node.argument(i)->integer().value_or(numbers[i - 1]);
  }
  return ViewStep{slices ? ViewStep::kSlice : ViewStep::kSelect, 0, {}, numbers[0], numbers[1], numbers[2], numbers[3]};
}

// Whether the node's result would have the same shape if `tensor` had rank 0.
bool adds_no_shape(Graph& graph, const Operand& tensor, const Node& node) {
  const Node* like = tensor.made_by("aten::full_like.out");
  const auto covers = [&](Operand* other) {
    if (other == &tensor || !other->is_tensor() || graph.uniform_value(other)) return false;
    return (like != nullptr && like->argument(0) == other) ||
           (!other->dynamic && !tensor.dynamic && other->sizes == node.out()->sizes);
  };
  return tensor.rank() == 0 || std::any_of(node.inputs.begin(), node.inputs.end(), covers);
}

// Whether the node would broadcast the tensor's source in the same way by itself.
bool is_needless_expansion(Graph& graph, const Operand& tensor, const Node& node) {
  const Node* expand = tensor.made_by("aten::expand_copy.out");
  if (expand == nullptr || expand->argument(0)->dynamic || expand->argument(0)->dtype != tensor.dtype) return false;
  const auto is_expanded = [&](const Operand* other) {
    return other != &tensor && other->made_by("aten::expand_copy.out") != nullptr;
  };
  return adds_no_shape(graph, tensor, node) && std::none_of(node.inputs.begin(), node.inputs.end(), is_expanded);
}

class ChainWriter {
 public:
  ChainWriter(Graph& graph, const std::vector<Node*>& nodes) : graph_(graph), nodes_(nodes) {}

  std::optional<WrittenChain> write() {
    for (const Node* node : nodes_) {
      const tuned::Result result = write_node(*node);
      if (!result) return std::nullopt;
      (terms_[node->out()] = *result).stand_for(node->out()->view());
    }
    if (!terms_[nodes_.back()->out()].finish(written_.chain.program)) return std::nullopt;
    return written_;
  }

 private:
  tuned::Result write_node(const Node& node) {
    tuned::Call call{.out = node.out()->dtype};
    for (size_t i = 0; i + 1 < node.arguments.size(); ++i) {
      Operand* argument = node.argument(i);
      if (argument->is_tensor()) {
        call.terms[i] = term_of(argument, node);
        if (!call.terms[i]) return std::nullopt;
      } else if (argument->producer != nullptr || argument->borrowed) {
        return std::nullopt;
      } else {
        call.values[i] = argument->literal;
        const std::optional<Scalar> number = argument->number();
        if (number && node.op->parameters[i].type == Parameter::kScalar)
          call.terms[i] = Term::number(builder_, *number);
      }
    }
    return tuned::write_formula(tuned::formula_for(node.name()), call);
  }

  tuned::Result term_of(Operand* tensor, const Node& user) {
    if (const auto known = terms_.find(tensor); known != terms_.end()) return known->second;
    if (const std::optional<Scalar> value = graph_.uniform_value(tensor);
        value && adds_no_shape(graph_, *tensor, user)) {
      written_.drops_inputs |= tensor->numel() > 1;
      return Term::constant(builder_, *value, tensor->view());
    }
    if (is_needless_expansion(graph_, *tensor, user)) {
      written_.drops_inputs = true;
      tuned::Result term = term_of(tensor->producer->argument(0), user);
      if (term) term->stand_for(tensor->view());
      return term;
    }
    if (written_.inputs.size() == tuned::kMaxInputs) return std::nullopt;
    written_.inputs.push_back(look_through_views(tensor));
    const tuned::Result term = Term::load(builder_, static_cast<int>(written_.inputs.size()), tensor->view());
    if (term) terms_[tensor] = *term;
    return term;
  }

  // Reading a slice where it lies is free, so each chain that uses it may do so. A permutation is worth it only once.
  bool saves_the_copy(const Operand& copy, const ViewStep& step, bool feeds_view) const {
    if (copy.is_output || copy.is_constant || copy.producer->argument(0)->dtype != copy.dtype) return false;
    const auto is_ours = [&](const Node* user) {
      return std::find(nodes_.begin(), nodes_.end(), user) != nodes_.end();
    };
    if (step.kind != ViewStep::kPermute)
      return feeds_view || std::all_of(copy.users.begin(), copy.users.end(), has_formula);
    return feeds_view ? copy.sole_user() != nullptr
                      : copy.numel() == nodes_.back()->out()->numel() &&
                            std::all_of(copy.users.begin(), copy.users.end(), is_ours);
  }

  Operand* look_through_views(Operand* tensor) {
    Chain& chain = written_.chain;
    const int first = chain.view_count;
    while (tensor->producer != nullptr && chain.view_count < Chain::kMaxViewSteps) {
      std::optional<ViewStep> step = view_behind(*tensor);
      if (!step || !saves_the_copy(*tensor, *step, chain.view_count > first)) break;
      step->input = static_cast<uint8_t>(written_.inputs.size());
      chain.views[chain.view_count++] = *step;
      tensor = tensor->producer->argument(0);
    }
    std::reverse(chain.views + first, chain.views + chain.view_count);
    return tensor;
  }

  Graph& graph_;
  const std::vector<Node*>& nodes_;
  elementwise::Builder builder_;
  std::unordered_map<const Operand*, Term> terms_;
  WrittenChain written_;
};

}  // namespace

bool has_formula(const Node* node) {
  return node != nullptr && node->op != nullptr && node->is(node->name()) && node->outputs.size() == 1 &&
         !node->out()->is_constant && tuned::formula_for(node->name()) != nullptr;
}

std::optional<WrittenChain> write_chain(Graph& graph, const std::vector<Node*>& nodes) {
  return ChainWriter(graph, nodes).write();
}

}  // namespace wick::optimizer
