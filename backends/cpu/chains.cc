// Grows a chain backwards from each elementwise node that no later chain has taken.
#include <algorithm>
#include <map>

#include "backends/cpu/lowering.h"
#include "backends/cpu/row_stages.h"
#include "optimizer/raise/writer.h"
#include "tuned_ops/elementwise/evaluate.h"

namespace wick::cpu {
namespace {

struct Chain {
  Status run(Context& ctx, const Frame& frame) const {
    const Tensor* tensors[tuned::kMaxInputs];
    View views[tuned::kMaxInputs];
    for (size_t i = 0; i < inputs.size(); ++i) {
      tensors[i] = inputs[i].steps.empty() ? &frame[inputs[i].tensor] : &views[i];
      if (!inputs[i].steps.empty()) WICK_TRY(frame.view(ctx, inputs[i], views[i]));
    }
    return tuned::evaluate(ctx, program, {tensors, inputs.size()}, frame.out());
  }

  std::vector<Viewed> inputs;
  elementwise::Program program;
  WICK_OPERATOR("wick::elementwise", inputs)
};

bool are_all_in(const std::vector<Node*>& users, const std::vector<Node*>& chain) {
  return std::all_of(users.begin(), users.end(),
                     [&](const Node* user) { return std::find(chain.begin(), chain.end(), user) != chain.end(); });
}

// A smaller result that is broadcast would be computed again for each place that repeats it.
bool can_join(const Node& node, const std::vector<Node*>& chain) {
  const Operand& out = *node.out();
  return !out.is_output && out.numel() == chain.back()->out()->numel() && are_all_in(out.users, chain);
}

// Candidates are tried from the latest, so that each comes after all its users.
void grow(Graph& graph, Positions& positions, std::vector<Node*>& chain, WrittenChain& written) {
  std::map<size_t, Node*> candidates;
  const auto add_producers = [&](const Node& node) {
    for (const Operand* input : node.inputs) {
      if (has_formula(input->producer)) candidates.emplace(positions[input->producer], input->producer);
    }
  };
  add_producers(*chain.back());
  while (!candidates.empty()) {
    Node* node = candidates.extract(std::prev(candidates.end())).mapped();
    if (!can_join(*node, chain)) continue;
    chain.insert(chain.begin(), node);
    if (const std::optional<WrittenChain> longer = write_chain(graph, chain)) {
      written = *longer;
      add_producers(*node);
    } else {
      chain.erase(chain.begin());
    }
  }
}

// Reading a slice or an expansion where it lies is free, so each chain may do so. A permutation is worth it only once.
bool saves_the_copy(const Operand& copy, const Rearrange& view, const std::vector<Node*>& chain, bool feeds_view) {
  // What becomes a view has no copy, and only a tensor that is read as it is can be overwritten.
  if (view.reshapes() || (!feeds_view && keeps_bytes_in_order(view, copy) && !copy.is_row_major())) return false;
  if (view.step.type == ViewStep::kExpand) return true;
  if (copy.is_output || copy.is_constant) return false;
  if (!view.permutes())
    return feeds_view || copy.users.size() > kDeepestLook ||
           std::all_of(copy.users.begin(), copy.users.end(), has_formula);
  return feeds_view ? copy.sole_user() != nullptr
                    : copy.numel() == chain.back()->out()->numel() && are_all_in(copy.users, chain);
}

Viewed through_views(Operand* tensor, const std::vector<Node*>& chain) {
  Viewed viewed{tensor};
  for (const Rearrange* view;
       viewed.steps.size() < kDeepestLook && (view = viewed.tensor->made_by<Rearrange>()) != nullptr;) {
    if (!saves_the_copy(*viewed.tensor, *view, chain, !viewed.steps.empty())) break;
    viewed.look_through(*view);
  }
  return viewed;
}

// One that is read once, in the order in which `out` is written, and that no call can broadcast.
Operand* input_to_overwrite(const std::vector<Viewed>& inputs, const Operand& out) {
  for (const Viewed& input : inputs) {
    Operand* x = input.tensor;
    const auto is_x = [&](const Viewed& other) { return other.tensor == x; };
    if (input.steps.empty() && x->dtype == out.dtype && x->shape == out.shape && x->dim_order == out.dim_order &&
        !x->is_constant && std::count_if(inputs.begin(), inputs.end(), is_x) == 1) {
      return x;
    }
  }
  return nullptr;
}

}  // namespace

Stages lower_chains(Graph& graph) {
  Stages stages;
  const std::vector<Node*> nodes = graph.nodes();
  Positions positions = positions_of(nodes);
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    Node* last = *at;
    std::vector<Node*> chain = {last};
    std::optional<WrittenChain> written = has_formula(last) ? write_chain(graph, chain) : std::nullopt;
    if (!written) continue;
    grow(graph, positions, chain, *written);
    Chain fused{.program = written->program};
    std::vector<Operand*> bases;
    for (Operand* input : written->inputs)
      bases.push_back(fused.inputs.emplace_back(through_views(input, chain)).tensor);
    std::optional<Stage> stage = stage_of_chain(*last, *written, bases);
    Operand* overwritten = input_to_overwrite(fused.inputs, *last->out());
    const auto has_views = [](const Viewed& input) { return !input.steps.empty(); };
    if (chain.size() > 1 || written->drops_inputs || std::any_of(fused.inputs.begin(), fused.inputs.end(), has_views))
      last = lower(graph, last, std::move(fused));
    last->may_overwrite = overwritten;
    if (stage) stages.emplace(last, std::move(*stage));
  }
  return stages;
}

}  // namespace wick::cpu
