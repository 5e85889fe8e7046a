// Layers with constant weights, for the tests of the targets.
#pragma once

#include "optimizer/tests/test_builder.h"

namespace wick::optimizer::layers {

struct Layer {
  Index outputs = 4, taps = 3, stride = 1, padding = 1, dilation = 1, groups = 1;
  bool transposed = false;
  Index output_padding = 0;
};

inline Sizes filter_sizes(const Operand* x, const Layer& c) {
  Sizes sizes(x->rank(), c.taps);
  sizes[0] = c.transposed ? x->bound(1) : c.outputs;
  sizes[1] = (c.transposed ? c.outputs : x->bound(1)) / c.groups;
  return sizes;
}

inline Operand* convolve(Builder& b, Operand* x, const Layer& c = {}, Operand* filter = nullptr) {
  Sizes sizes = {x->bound(0), c.outputs};
  const Index growth = (c.taps - 1) * c.dilation - 2 * c.padding;
  for (int dim = 2; dim < x->rank(); ++dim) {
    const Index last = x->bound(dim) - 1;
    sizes.push_back(1 + (c.transposed ? last * c.stride + growth + c.output_padding : (last - growth) / c.stride));
  }
  const auto each = [&](Index number) { return Ints(x->rank() - 2, number); };
  return b.op("aten::convolution.out",
              {x, filter != nullptr ? filter : b.weights(filter_sizes(x, c)), b.weights({c.outputs}), each(c.stride),
               each(c.padding), each(c.dilation), c.transposed, each(c.output_padding), int64_t{c.groups}},
              sizes);
}

inline Operand* batch_norm(Builder& b, Operand* x) {
  const Sizes channels = {x->bound(1)};
  return add(b.graph, "aten::_native_batch_norm_legit_no_training.out",
             {x, b.weights(channels), b.weights(channels), b.weights(channels),
              b.unary("aten::exp.out", b.weights(channels)), 0.1, 1e-5, b.graph.tensor_like(*x),
              b.graph.tensor(ScalarType::kFloat32, {0}), b.graph.tensor(ScalarType::kFloat32, {0})});
}

inline Operand* relu(Builder& b, Operand* x) { return b.unary("aten::relu.out", x); }

}  // namespace wick::optimizer::layers
