// Follows the axes of attention through views, permutations, slices and expansions, in order to do without them.
#pragma once

#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "backends/optimizer/graph.h"
#include "tuned_ops/matrix/attention_axes.h"

namespace wick::optimizer {

using tuned::Axis;
using Axes = std::vector<Axis>;

// A slice with a step of 1, whose ends may vary between calls.
struct Window {
  int64_t dim;
  Operand* start;
  Operand* end;
};

// A tensor in which the fused operator can find one of its operands.
struct Located {
  Operand* tensor;
  Ints dims;  // Of the batch, the heads, the rows and the columns.
  double scale = 1;
  std::optional<Window> window;                      // The part of the tensor that is meant.
  std::vector<std::pair<Operand*, int64_t>> claims;  // See attention_axes.h.
};

class AxisTracker {
 public:
  // For each dimension of a tensor, the axes that it is made of, outermost first. Axes of size 1 are nowhere.
  using Layout = std::vector<Axes>;

  AxisTracker(Graph& graph, const std::array<Index, tuned::kAxisCount>& bounds) : graph_(graph), bounds_(bounds) {}

  // The earliest tensor that a factor [batch * heads, first, second] of a batched product can be read from. Keys and
  // values have only the key heads, so they are found only if the graph repeats those in the expected groups.
  std::optional<Located> source_of(Operand* factor, Axis first, Axis second, tuned::AttentionOperand which) const;

  // The latest tensor that can be written in the place of the result of the second product.
  Located destination_of(Operand* result) const;

  // Adds what a node among the scores claims. Its output has their batch and heads in one dimension or in two.
  void add_claims_of_scores(const Node& node, Located& located) const;

 private:
  Axes present(const Axes& axes) const;
  Layout batched(Axis first, Axis second) const;
  std::optional<Layout> regrouped(const Layout& layout, const Sizes& sizes) const;
  std::optional<Layout> before(const Node& node, const Layout& after, bool may_scale, Located& located) const;
  std::optional<Layout> before_cut(const Node& node, const Layout& after, Located& located) const;
  std::optional<Ints> dims_of(const Layout& layout, Axis rows, Axis columns, bool key_heads_only) const;

  Graph& graph_;
  std::array<Index, tuned::kAxisCount> bounds_;
};

}  // namespace wick::optimizer
