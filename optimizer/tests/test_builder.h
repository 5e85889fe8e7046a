// For the tests of these passes: appends nodes as the exporter writes them, and works out their bounds.
#pragma once

#include <algorithm>

#include "optimizer/tests/differential.h"

namespace wick::optimizer {

class Builder {
 public:
  explicit Builder(Graph& graph) : graph(graph) {}

  Operand* given(const Sizes& sizes, bool dynamic = false) const {
    return input(graph, ScalarType::kFloat32, sizes, dynamic);
  }
  Operand* weights(const Sizes& sizes) {
    return constant(graph, test::Array::random(ScalarType::kFloat32, sizes, ++seed_));
  }
  Operand* scalar(float value) const { return constant(graph, test::Array::of<float>({}, {value})); }

  // The result is dynamic if an argument is.
  Operand* op(std::string_view name, std::vector<Argument> arguments, const Sizes& sizes,
              ScalarType dtype = ScalarType::kFloat32) const {
    const bool dynamic = std::any_of(arguments.begin(), arguments.end(), [](const Argument& argument) {
      const auto* operand = std::get_if<Operand*>(&argument);
      return operand != nullptr && *operand != nullptr && (*operand)->dynamic;
    });
    arguments.emplace_back(graph.tensor(dtype, sizes, dynamic));
    return add(graph, name, arguments);
  }

  Operand* unary(std::string_view name, Operand* x) const { return op(name, {x}, x->bounds(), x->dtype); }
  // The result has the sizes of `a`.
  Operand* sum(Operand* a, Operand* b, int64_t alpha = 1) const {
    return op("aten::add.out", {a, b, alpha}, a->bounds());
  }
  Operand* bmm(Operand* a, Operand* b) const {
    return op("aten::bmm.out", {a, b}, {a->bound(0), a->bound(1), b->bound(2)});
  }

  Operand* permute(Operand* x, const Ints& dims) const {
    Sizes sizes;
    for (const int64_t dim : dims) sizes.push_back(x->bounds()[dim]);
    return op("aten::permute_copy.out", {x, dims}, sizes);
  }

  Operand* view(Operand* x, const Sizes& sizes) const { return op(kView, {x, listed(sizes)}, sizes); }
  Operand* expand(Operand* x, const Sizes& sizes) const {
    return op("aten::expand_copy.out", {x, listed(sizes), false}, sizes);
  }

  // From now on, views and expansions ask for this dimension of `x` wherever they would ask for its bound.
  Operand* vary(Operand* x, int dim) {
    bound_ = x->bound(dim);
    return length_ = add(graph, "aten::sym_size.int", {x, int64_t{dim}, number()});
  }
  // The result of an operator on sizes.
  Operand* number() const { return graph.copy_of({.kind = Kind::kInt, .literal = Value(Scalar(0))}); }

  Graph& graph;

 private:
  std::vector<Operand*> listed(const Sizes& sizes) const {
    std::vector<Operand*> items;
    for (const Index size : sizes) items.push_back(size == bound_ ? length_ : graph.operand(int64_t{size}));
    return items;
  }

  uint32_t seed_ = 100;
  Index bound_ = -1;
  Operand* length_ = nullptr;
};

// A Differential whose graph a Builder makes.
class Built : public Differential {
 public:
  explicit Built(const std::function<Operand*(Builder&)>& build, int threads = 1)
      : Differential(
            [&](Graph& graph) {
              Builder builder(graph);
              output(graph, build(builder));
            },
            threads) {}
};

inline test::Array random_floats(const Sizes& sizes, uint32_t seed = 1) {
  return test::Array::random(ScalarType::kFloat32, sizes, seed);
}

}  // namespace wick::optimizer
