// For tests of passes: builds a graph twice, runs one copy as written on the plain operators and the other optimized,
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

#include "backends/optimizer/graph.h"
#include "test/support/call.h"

namespace wick::optimizer {

Operand* input(Graph& graph, ScalarType dtype, const Sizes& sizes, bool dynamic = false);
Operand* state(Graph& graph, ScalarType dtype, const Sizes& sizes);
Operand* constant(Graph& graph, const test::Array& values);
// Appends a node and gives its first output, if it has one.
Operand* add(Graph& graph, std::string_view name, const std::vector<Argument>& arguments);
void output(Graph& graph, Operand* operand);

class Differential {
 public:
  // Both copies may use `backends` and XNNPACK.
  explicit Differential(const std::function<void(Graph&)>& build, std::vector<Backend*> backends = {});
  ~Differential();

  // What the optimized plan runs, in order. Static views have no instruction.
  std::vector<std::string> operators() const;

  // Calls both. State carries over. Without `inputs`, they are Array::random at their bounds.
  ::testing::AssertionResult agrees(std::vector<test::Array> inputs = {}, double tolerance = 1e-4);

 private:
  struct Side;
  std::unique_ptr<Side> plain_;
  std::unique_ptr<Side> optimized_;
};

}  // namespace wick::optimizer
