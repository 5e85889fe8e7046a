#include "optimizer/raise/spelling.h"

#include <algorithm>

#include "optimizer/raise/passes.h"

namespace wick::optimizer {
namespace {

std::optional<int> wrapped(std::optional<int64_t> dim, int rank) {
  if (!dim || *dim < -rank || *dim >= rank) return std::nullopt;
  return static_cast<int>(*dim < 0 ? *dim + rank : *dim);
}

Meaning read(const Spelled& call) {
  for (const auto family : {spellings_of_moves(), spellings_of_maps(), spellings_of_layers(), spellings_of_codes()}) {
    for (const Spelling& spelling : family) {
      if (spelling.name == call.node.call.op->name) return spelling.read(call);
    }
  }
  return other_map(call);
}

}  // namespace

Inputs Spelled::items(size_t position) const {
  Inputs inputs;
  for (Operand* item : (*this)[position]->items) inputs.emplace_back(item->is_none() ? nullptr : item);
  return inputs;
}

std::optional<double> Spelled::number(size_t position) const {
  const std::optional<Scalar> known = (*this)[position]->number();
  return known ? std::optional(known->to<double>()) : std::nullopt;
}

std::optional<bool> Spelled::flag(size_t position) const {
  const std::optional<int64_t> known = (*this)[position]->integer();
  return known ? std::optional(*known != 0) : std::nullopt;
}

std::optional<int> Spelled::dim(size_t position, int rank) const { return wrapped((*this)[position]->integer(), rank); }

std::optional<Ints> Spelled::dims(size_t position, int rank) const {
  const Operand& given = *(*this)[position];
  std::optional<Ints> dims = given.integer() ? Ints{*given.integer()} : given.integers();
  for (size_t i = 0; dims && i < dims->size(); ++i) {
    const auto at = dims->begin() + static_cast<Index>(i);
    *at = wrapped(*at, rank).value_or(-1);
    if (*at < 0 || std::find(dims->begin(), at, *at) != at) return std::nullopt;
  }
  return dims;
}

void explain(Graph& graph, Node* node) {
  if (node->call.op != nullptr) {
    if (!node->call.op->is_pure || node->outputs.empty()) return;
    Meaning meaning = read({graph, *node});
    if (node->erased) return;
    graph.explain(node, std::move(meaning));
  }
  if (node->meaning && node->out()->dynamic) infer_extents(*node);
}

void explain_calls(Graph& graph) {
  for (Node* node : graph.nodes()) {
    if (!node->erased) explain(graph, node);
  }
}

}  // namespace wick::optimizer
