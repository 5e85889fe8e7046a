#include "backends/cpu/chain_writer.h"

#include <algorithm>

#include "tuned_ops/elementwise/evaluate.h"

namespace wick::cpu {
namespace {

using namespace optimizer;
using tuned::Term;

// Whether the node's result would have the same shape if `tensor` had rank 0.
bool adds_no_shape(Graph& graph, const Operand& tensor, const Node& node) {
  const auto covers = [&](Operand* other) {
    return other != &tensor && other->is_tensor() && broadcasts_to(tensor, *other) && !graph.uniform_value(other);
  };
  return tensor.rank() == 0 || std::any_of(node.inputs.begin(), node.inputs.end(), covers);
}

class ChainWriter {
 public:
  explicit ChainWriter(Graph& graph) : graph_(graph) {}

  std::optional<WrittenChain> write(const std::vector<Node*>& nodes) {
    for (const Node* node : nodes) {
      const tuned::Result result = write_node(*node);
      if (!result) return std::nullopt;
      terms_.emplace_back(node->out(), *result).second.stand_for(node->out()->view());
    }
    return terms_.back().second.finish(written_.program) ? std::optional(written_) : std::nullopt;
  }

 private:
  tuned::Result write_node(const Node& node) {
    tuned::Call call{.out = node.out()->dtype};
    for (size_t i = 0; i + 1 < node.call.arguments.size(); ++i) {
      Operand* argument = node.call.arguments[i];
      if (argument->is_tensor()) {
        call.terms[i] = term_of(argument, node);
        if (!call.terms[i]) return std::nullopt;
      } else if (argument->producer != nullptr || argument->borrowed) {
        return std::nullopt;
      } else {
        call.values[i] = argument->literal;
        const std::optional<Scalar> number = argument->number();
        if (number && node.call.op->parameters[i].type == Parameter::kScalar)
          call.terms[i] = Term::number(builder_, *number);
      }
    }
    return tuned::write_formula(tuned::formula_for(*node.call.op), call);
  }

  tuned::Result term_of(Operand* tensor, const Node& user) {
    const auto known =
        std::find_if(terms_.begin(), terms_.end(), [&](const auto& term) { return term.first == tensor; });
    if (known != terms_.end()) return known->second;
    if (const std::optional<Scalar> value = graph_.uniform_value(tensor);
        value && adds_no_shape(graph_, *tensor, user)) {
      written_.drops_inputs |= tensor->numel() > 1;
      return Term::constant(builder_, *value, tensor->view());
    }
    if (written_.inputs.size() == tuned::kMaxInputs) return std::nullopt;
    written_.inputs.push_back(tensor);
    const tuned::Result term = Term::load(builder_, static_cast<int>(written_.inputs.size()), tensor->view());
    if (term) terms_.emplace_back(tensor, *term);
    return term;
  }

  Graph& graph_;
  elementwise::Builder builder_;
  std::vector<std::pair<const Operand*, Term>> terms_;
  WrittenChain written_;
};

}  // namespace

bool has_formula(const Node* node) {
  return node != nullptr && !node->erased && node->meaning && node->call.op != nullptr && !node->is_constant() &&
         node->updates.empty() && tuned::formula_for(*node->call.op) != nullptr;
}

std::optional<WrittenChain> write_chain(Graph& graph, const std::vector<Node*>& nodes) {
  return ChainWriter(graph).write(nodes);
}

}  // namespace wick::cpu
