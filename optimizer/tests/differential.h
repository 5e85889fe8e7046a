// For tests of rules: writes a graph of calls out as a plan, runs that as written on the plain operators and optimized,
// and compares their outputs.
//
//   Differential test([](Graph& graph) {
//     Operand* x = input(graph, ScalarType::kFloat32, {4, 8});
//     output(graph, add(graph, "aten::relu.out", {x, graph.tensor_like(*x)}));
//   });
//   EXPECT_THAT(test.operators(), ElementsAre("aten::relu.out"));
//   EXPECT_TRUE(test.agrees());
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "optimizer/ir/graph.h"
#include "test/support/call.h"

namespace wick::optimizer {

inline constexpr std::string_view kView = "executorch_prim::et_view.default";

Operand* input(Graph& graph, ScalarType dtype, const Sizes& sizes, bool dynamic = false);
Operand* state(Graph& graph, ScalarType dtype, const Sizes& sizes);
Operand* constant(Graph& graph, const test::Array& values);
// As in a file, an operand that is updated in place has its new value from then on.
Node* add_node(Graph& graph, std::string_view name, const std::vector<Argument>& arguments);
// The same, giving its first output.
Operand* add(Graph& graph, std::string_view name, const std::vector<Argument>& arguments);
void output(Graph& graph, Operand* operand);

class Differential {
 public:
  // With one thread, the plan shows each call, where more may join them. Either way it runs on at least two.
  explicit Differential(const std::function<void(Graph&)>& build, int threads = 1);
  ~Differential();

  // What the optimized plan runs, in order. Static views have no instruction.
  std::vector<std::string> operators() const;

  // The reasons of the near misses.
  std::vector<std::string> misses() const;
  // For each layer, its kind and engine: "linear: cpu".
  std::vector<std::string> engines() const;

  // Calls both. State carries over. Without `inputs`, they are Array::random at their bounds.
  ::testing::AssertionResult agrees(std::vector<test::Array> inputs = {}, double tolerance = 1e-4);

 private:
  struct Side;
  std::unique_ptr<Side> plain_;
  std::unique_ptr<Side> optimized_;
};

}  // namespace wick::optimizer
