// The questions that passes ask of operands and nodes.
#include <algorithm>

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

Index Operand::numel() const {
  size_t count = 1;
  for (const Index size : sizes) count *= static_cast<size_t>(size);
  return static_cast<Index>(count);
}

View Operand::view() const {
  Index strides[kMaxRank];
  Index stride = 1;
  for (auto dim = dim_order.rbegin(); dim != dim_order.rend(); ++dim) {
    strides[*dim] = stride;
    stride *= std::max<Index>(sizes[*dim], 1);
  }
  return {dtype, data, sizes, strides};
}

bool Operand::is_row_major() const { return view().is_row_major(); }

std::optional<Scalar> Operand::number() const {
  if (producer != nullptr || borrowed || !literal.is_scalar()) return std::nullopt;
  return literal.scalar();
}

std::optional<int64_t> Operand::integer() const {
  if (!number() || kind == Kind::kDouble) return std::nullopt;
  return literal.integer();
}

std::optional<Ints> Operand::integers() const {
  if (kind != Kind::kIntList) return std::nullopt;
  Ints integers;
  for (const Operand* item : items) {
    if (!item->integer()) return std::nullopt;
    integers.push_back(*item->integer());
  }
  return integers;
}

Node* Operand::made_by(std::string_view name) const {
  return producer != nullptr && producer->is(name) ? producer : nullptr;
}

Node* Operand::sole_user() const {
  const bool one =
      !users.empty() && std::all_of(users.begin(), users.end(), [&](Node* user) { return user == users[0]; });
  return one && !is_output ? users[0] : nullptr;
}

Operand* Operand::root() {
  Operand* operand = this;
  while (operand->producer != nullptr && operand->producer->view_offset) operand = operand->producer->argument(0);
  return operand;
}

bool Operand::is_deep_view() const {
  constexpr int kDeepest = 32;
  const Operand* operand = this;
  for (int depth = 0; depth < kDeepest; ++depth) {
    if (operand->producer == nullptr || !operand->producer->view_offset) return false;
    operand = operand->producer->argument(0);
  }
  return true;
}

bool Node::is_reshape() const {
  return is(Graph::kView) && argument(0)->is_dense(out()->dtype) && out()->is_row_major();
}

bool Node::gives_only_first_output() const {
  return std::none_of(outputs.begin() + 1, outputs.end(), [](const Operand* output) { return output->is_used(); });
}

bool Node::is_pure() const {
  if (op == nullptr) return true;
  const std::string_view name = op->name;
  const auto starts = [name](std::string_view prefix) { return name.starts_with(prefix); };
  const auto holds = [name](std::string_view part) { return name.find(part) != std::string_view::npos; };
  static constexpr std::string_view kKnown[] = {
      "aten::", "dim_order_ops::", "executorch_prim::", "quantized_decomposed::", "llama::", "wick::"};
  static constexpr std::string_view kRandom[] = {"rand",    "dropout",     "bernoulli",   "uniform",   "normal.",
                                                 "normal_", "multinomial", "exponential", "geometric", "cauchy",
                                                 "poisson", "rrelu",       "binomial",    "_gamma",    "dirichlet"};
  return updated.empty() && std::any_of(std::begin(kKnown), std::end(kKnown), starts) &&
         std::none_of(std::begin(kRandom), std::end(kRandom), holds);
}

}  // namespace wick::optimizer
