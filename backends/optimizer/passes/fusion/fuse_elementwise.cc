// Grows a chain backwards from each elementwise node that no later chain has taken.
#include <algorithm>
#include <cstring>
#include <map>
#include <string>

#include "backends/optimizer/passes/fusion/chain_writer.h"
#include "backends/optimizer/passes/fusion/matching.h"
#include "backends/optimizer/passes/fusion/passes.h"

namespace wick::optimizer {
namespace {

// A smaller result that is broadcast would be computed again for each place that repeats it.
bool can_join(const Node& node, const std::vector<Node*>& chain) {
  const Operand& out = *node.out();
  const auto is_in_chain = [&](const Node* user) { return std::find(chain.begin(), chain.end(), user) != chain.end(); };
  return !out.is_output && out.numel() == chain.back()->out()->numel() &&
         std::all_of(out.users.begin(), out.users.end(), is_in_chain);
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

// One that is read once, in the order in which `out` is written. A dynamic one might be broadcast in some call, unless
// no other input has a shape to broadcast it to.
Operand* input_to_overwrite(const WrittenChain& written, const Operand& out) {
  const std::vector<Operand*>& inputs = written.inputs;
  const std::span views(written.chain.views, written.chain.view_count);
  const auto shaped =
      std::count_if(inputs.begin(), inputs.end(), [](const Operand* input) { return input->numel() != 1; });
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_viewed = std::any_of(views.begin(), views.end(), [&](const auto& step) { return step.input == i; });
    if (can_overwrite(inputs[i], out) && !inputs[i]->is_constant && !is_viewed &&
        (!inputs[i]->dynamic || shaped == 1) && std::count(inputs.begin(), inputs.end(), inputs[i]) == 1) {
      return inputs[i];
    }
  }
  return nullptr;
}

}  // namespace

void fuse_elementwise(Graph& graph) {
  const std::vector<Node*> nodes = graph.nodes();
  Positions positions = positions_of(nodes);
  // Equal chains share one, so that share_results can see when they compute the same.
  std::map<std::string, Operand*> recipes;
  for (auto at = nodes.rbegin(); at != nodes.rend(); ++at) {
    Node* last = *at;
    std::vector<Node*> chain = {last};
    std::optional<WrittenChain> written = has_formula(last) ? write_chain(graph, chain) : std::nullopt;
    if (!written) continue;
    grow(graph, positions, chain, *written);
    Operand* out = last->out();
    if (chain.size() > 1 || written->chain.view_count > 0 || written->drops_inputs) {
      const std::string bytes(reinterpret_cast<const char*>(&written->chain), sizeof(tuned::Chain));
      Operand*& recipe = recipes[bytes];
      if (recipe == nullptr) {
        recipe = graph.constant(ScalarType::kUInt8, {std::ssize(bytes)},
                                [&](std::byte* to) { std::memcpy(to, bytes.data(), bytes.size()); });
      }
      last = graph.replace(last, "wick::elementwise", {recipe, written->inputs, out});
    }
    last->may_overwrite = input_to_overwrite(*written, *out);
  }
}

}  // namespace wick::optimizer
