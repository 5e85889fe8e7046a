// Whatever the passes and the memory planner make of a random graph, its results stay the same.
#include <algorithm>
#include <array>
#include <random>

#include "backends/optimizer/differential.h"

namespace wick::optimizer {
namespace {

constexpr ScalarType kFloat = ScalarType::kFloat32;

// Grows a graph from earlier results, mostly recent ones, so that it has both long chains and values with many users.
class RandomGraph {
 public:
  RandomGraph(Graph& graph, uint32_t seed) : graph_(graph), random_(seed) {
    const Sizes sizes = {size(), size(), size()};
    Operand* memory = state(graph, kFloat, sizes);
    values_ = {memory, input(graph, kFloat, sizes), input(graph, kFloat, sizes)};
    for (int steps = 4 + below(20); steps > 0; --steps) {
      values_.push_back(step(pick()));
      if (values_.back()->sizes == sizes && below(6) == 0) add(graph, "aten::copy_", {memory, values_.back(), false});
    }
    output(graph, values_.back());
    output(graph, values_[3 + below(std::ssize(values_) - 3)]);
  }

 private:
  int below(Index limit) { return static_cast<int>(random_() % limit); }
  Index size() { return std::array<Index, 6>{1, 2, 4, 5, 8, 19}[below(6)]; }
  Operand* pick() { return below(3) != 0 ? values_.back() : values_[below(std::ssize(values_))]; }
  Operand* weights(const Sizes& sizes) { return constant(graph_, test::Array::random(kFloat, sizes, random_())); }

  Operand* call(std::string_view name, std::vector<Argument> arguments, const Sizes& sizes) {
    arguments.emplace_back(graph_.tensor(kFloat, sizes));
    return add(graph_, name, arguments);
  }

  // An earlier result or a constant that broadcasts to `x`.
  Operand* partner(const Operand& x) {
    for (int tries = 0; tries < 4; ++tries) {
      Operand* other = values_[below(std::ssize(values_))];
      const auto fits = [](Index size, Index full) { return size == full || size == 1; };
      if (std::equal(other->sizes.begin(), other->sizes.end(), x.sizes.begin(), fits)) return other;
    }
    return weights({x.sizes.begin() + below(4), x.sizes.end()});
  }

  Operand* step(Operand* x) {
    switch (below(4)) {
      case 0:
        return move(x);
      case 1:
        return mix(x);
      default:
        return map(x);
    }
  }

  Operand* map(Operand* x) {
    static constexpr std::string_view kUnary[] = {"aten::relu.out", "aten::tanh.out", "aten::sigmoid.out",
                                                  "aten::neg.out", "aten::abs.out"};
    switch (below(5)) {
      case 0:
        return call(below(2) == 0 ? "aten::add.out" : "aten::sub.out", {x, partner(*x), int64_t{1} + below(2)},
                    x->sizes);
      case 1:
        return call("aten::mul.out", {partner(*x), x}, x->sizes);
      case 2:
        return call("aten::mul.Scalar_out", {x, 0.5}, x->sizes);
      case 3:
        return call("aten::maximum.out", {x, partner(*x)}, x->sizes);
      default:
        return call(kUnary[below(std::size(kUnary))], {x}, x->sizes);
    }
  }

  Operand* move(Operand* x) {
    Sizes sizes = x->sizes;
    const int64_t dim = below(3);
    Ints dims = {0, 1, 2};
    switch (below(5)) {
      case 0:
        std::swap(dims[dim], dims[below(3)]);
        for (int d = 0; d < 3; ++d) sizes[d] = x->sizes[dims[d]];
        return call("aten::permute_copy.out", {x, dims}, sizes);
      case 1:
        std::swap(sizes[dim], sizes[below(3)]);
        return call("aten::view_copy.out", {x, Ints(sizes.begin(), sizes.end())}, sizes);
      case 2: {
        const int64_t start = below(sizes[dim]);
        sizes[dim] = 1 + below(sizes[dim] - start);
        return call("aten::slice_copy.Tensor_out", {x, dim, start, start + sizes[dim], int64_t{1}}, sizes);
      }
      case 3:
        sizes[dim] *= 2;
        return call("aten::cat.out", {std::vector{x, map(x)}, dim}, sizes);
      default:
        return call("aten::clone.out", {x, std::nullopt}, sizes);
    }
  }

  Operand* mix(Operand* x) {
    Sizes sizes = x->sizes;
    const int64_t dim = below(3);
    switch (below(4)) {
      case 0:
        return call("aten::_softmax.out", {x, dim, false}, sizes);
      case 1:
        sizes[dim] = 1;
        return call("aten::mean.out", {x, Ints{dim}, true, std::nullopt}, sizes);
      case 2:
        sizes[2] = sizes[1];
        return call("aten::bmm.out", {x, call("aten::permute_copy.out", {squash(x), Ints{0, 2, 1}}, transposed(*x))},
                    sizes);
      default:
        return linear(x, size());
    }
  }

  Operand* linear(Operand* x, Index width) {
    const Index rows = x->size(0) * x->size(1);
    Operand* flat = call("aten::view_copy.out", {x, Ints{rows, x->size(2)}}, {rows, x->size(2)});
    Operand* matrix = call("aten::permute_copy.out", {weights({width, x->size(2)}), Ints{1, 0}}, {x->size(2), width});
    Operand* product = call("aten::addmm.out", {weights({width}), flat, matrix, int64_t{1}, int64_t{1}}, {rows, width});
    return call("aten::view_copy.out", {product, Ints{x->size(0), x->size(1), width}}, {x->size(0), x->size(1), width});
  }

  // Keeps products of products small enough to compare.
  Operand* squash(Operand* x) { return call("aten::tanh.out", {x}, x->sizes); }
  static Sizes transposed(const Operand& x) { return {x.size(0), x.size(2), x.size(1)}; }

  Graph& graph_;
  std::mt19937 random_;
  std::vector<Operand*> values_;
};

TEST(Optimizer, KeepsTheResultsOfRandomGraphs) {
  for (uint32_t seed = 0; seed < 400; ++seed) {
    Differential test([seed](Graph& graph) { const RandomGraph grown(graph, seed); });
    for (int call = 0; call < 2; ++call) ASSERT_TRUE(test.agrees({}, 1e-3)) << "seed " << seed << ", call " << call;
  }
}

}  // namespace
}  // namespace wick::optimizer
