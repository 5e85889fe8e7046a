// Matches what happens to the scores of attention between its two batched products.
#pragma once

#include <optional>
#include <vector>

#include "backends/optimizer/graph.h"

namespace wick::optimizer {

struct Mask {
  Operand* tensor;  // Is added to the scores if it is float32. Otherwise `fill` takes their place.
  int scores_rank;  // 3 or 4, to which the tensor broadcasts.
  bool fills_where_true = false;
  float fill = 0;
};

struct Scores {
  Operand* queries;  // The factors of the first product.
  Operand* transposed_keys;
  Index heads = 1;  // If the scores have rank 4 anywhere. Otherwise they are all batch.
  double scale = 1;
  std::vector<Mask> masks;  // The last one first.
  bool zero_if_all_masked = false;
  std::vector<Node*> nodes;  // From the last to the first product. Nothing else uses their results.
};

// `product` is a float32 bmm, whose left factor may be the softmax of scores.
std::optional<Scores> match_scores(Graph& graph, Node* product);

}  // namespace wick::optimizer
