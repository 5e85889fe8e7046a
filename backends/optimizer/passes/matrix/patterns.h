// Small patterns that several of these passes look for. They take only float32.
#pragma once

#include <optional>

#include "backends/optimizer/graph.h"
#include "kernels/gemm/gemm.h"

namespace wick::optimizer {

inline constexpr std::string_view kCast = "aten::_to_copy.out";

bool is_float(const Operand* operand);
bool is_half(const Operand* operand);  // float16 or bfloat16.

// A node that gives `x` times a finite constant other than 0.
struct Scaling {
  Operand* x;
  double factor;
};
std::optional<Scaling> scaling_of(Graph& graph, const Node& node);

// If the node adds two tensors with an alpha of 1.
bool is_sum(const Node& node);

// A view or a copy that keeps the elements in their row-major order. Its first argument is the input.
bool only_reshapes(const Node& node);

// An activation that is all that uses `x`, and the node that gives its result, which has the layout of `x`.
struct Activated {
  Activation activation;
  Node* last;
};
std::optional<Activated> activation_of(Operand* x);

}  // namespace wick::optimizer
