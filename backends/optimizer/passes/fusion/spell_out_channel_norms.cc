// Batch and group norms end by shifting and scaling each channel. As plain operators, that joins the chain after it.
#include <algorithm>

#include "backends/optimizer/passes/fusion/matching.h"
#include "backends/optimizer/passes/fusion/passes.h"

namespace wick::optimizer {
namespace {

constexpr ScalarType kFloat32 = ScalarType::kFloat32;

// Both operators take the input, a weight and a bias, and give the result and two statistics.
bool is_usual(const Node& norm, size_t per_channel) {
  const Operand& x = *norm.argument(0);
  const auto is_per_channel = [&](const Operand* given) {
    return given->is_none() || (given->is_constant && given->dtype == kFloat32 && given->sizes == Sizes{x.size(1)});
  };
  return x.dtype == kFloat32 && norm.out()->dtype == kFloat32 && x.rank() >= 2 &&
         std::all_of(norm.arguments.begin() + 1, norm.arguments.begin() + 1 + static_cast<Index>(per_channel),
                     is_per_channel) &&
         norm.gives_only_first_output();
}

// Inserts elementwise nodes before a norm.
class Speller {
 public:
  Speller(Graph& graph, Node* norm) : graph_(graph), norm_(norm) {}

  // One value for each channel, shaped to broadcast to the input. None stays None.
  Operand* column(size_t position) const {
    Sizes sizes(norm_->out()->rank() - 1, 1);
    sizes[0] = norm_->argument(0)->size(1);
    Operand* given = norm_->argument(position);
    return given->is_none() ? given : graph_.reshape(norm_, given, sizes);
  }

  // Each result is like `a`, and a `b` that is None changes nothing.
  Operand* times(Operand* a, Operand* b) const { return b->is_none() ? a : insert("aten::mul.out", {a, b}, *a); }
  Operand* plus(Operand* a, Operand* b, int64_t factor = 1) const {
    return b->is_none() ? a : insert("aten::add.out", {a, b, factor}, *a);
  }
  Operand* insert(std::string_view name, std::vector<Argument> arguments, const Operand& like) const {
    arguments.emplace_back(graph_.tensor_like(like));
    return graph_.insert(norm_, name, arguments)->out();
  }

  // Makes the last node that was inserted write the norm's result.
  void finish(const Operand* result) const {
    const Node& last = *result->producer;
    std::vector<Argument> arguments(last.arguments.begin(), last.arguments.end() - 1);
    arguments.emplace_back(norm_->out());
    graph_.replace(norm_, last.name(), arguments);
  }

 private:
  Graph& graph_;
  Node* norm_;
};

// As PyTorch computes it: x * scale + shift. The nodes that make the two depend on constants only, and fold away.
void spell_out_batch_norm(Graph& graph, Node* norm) {
  if (!is_usual(*norm, 4) || !norm->argument(6)->number()) return;
  const Speller speller(graph, norm);
  Operand* variance = speller.column(4);
  Operand* padded = speller.insert("aten::add.Scalar_out", {variance, norm->argument(6), int64_t{1}}, *variance);
  Operand* scale = speller.times(speller.insert("aten::rsqrt.out", {padded}, *padded), speller.column(1));
  Operand* offset = speller.times(speller.column(3), scale);
  Operand* shift = speller.plus(speller.insert("aten::neg.out", {offset}, *offset), speller.column(2));
  speller.finish(speller.plus(speller.times(norm->argument(0), scale), shift));
}

// With one sample, a batch norm in training, which is how instance norm arrives, has a group for each channel.
std::optional<int64_t> groups_of(const Node& norm) {
  const Operand& x = *norm.argument(0);
  if (x.rank() < 2 || !x.is_row_major()) return std::nullopt;
  if (norm.is("aten::native_group_norm.out")) return norm.argument(6)->integer();
  return x.size(0) == 1 && norm.argument(3)->integer() == 1 ? std::optional<int64_t>(x.size(1)) : std::nullopt;
}

void spell_out_group_norm(Graph& graph, Node* norm, Operand* eps) {
  const std::optional<int64_t> groups = groups_of(*norm);
  if (!groups || !is_usual(*norm, 2)) return;
  Operand* x = norm->argument(0);
  Sizes sizes(x->rank(), 1);
  std::copy_n(x->sizes.begin(), 2, sizes.begin());
  Operand* means = graph.tensor(kFloat32, sizes, x->dynamic);
  Operand* scales = graph.tensor_like(*means);
  graph.insert(norm, "wick::group_statistics", {x, *groups, eps, means, scales});
  const Speller speller(graph, norm);
  Operand* scale = speller.times(scales, speller.column(1));
  speller.finish(speller.plus(speller.times(speller.plus(x, means, -1), scale), speller.column(2)));
}

}  // namespace

void spell_out_channel_norms(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (node->is("aten::_native_batch_norm_legit_no_training.out")) spell_out_batch_norm(graph, node);
    if (node->is("aten::_native_batch_norm_legit.no_stats_out")) spell_out_group_norm(graph, node, node->argument(5));
    if (node->is("aten::native_group_norm.out")) spell_out_group_norm(graph, node, node->argument(7));
  }
}

}  // namespace wick::optimizer
