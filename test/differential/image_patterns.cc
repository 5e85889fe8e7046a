#include <cmath>

#include "test/differential/patterns.h"

namespace wick::differential {
namespace {

// A choice for each of `dims` dimensions, which is often the same for all.
Sizes each(Builder& b, int dims, std::initializer_list<int> options) {
  Sizes sizes(dims, b.one_of(options));
  if (b.chance(0.4)) {
    for (Size& size : sizes) size = b.one_of(options);
  }
  return sizes;
}

Term convolve(Term x, const Convolution& layer) {
  Builder& b = *x.builder;
  const Term filter = b.weight(layer.filter_sizes(), {Fill::kBell, 1 / std::sqrt(layer.fan_in())});
  return layer.apply(x, filter, b.chance(0.7) ? std::optional(b.weight({layer.outputs})) : kNone);
}

Term image_for(Builder& b, int dims) {
  if (!b.traits().dynamic || b.chance(0.6)) return b.pick(dims + 2, dims + 2);
  // Its least sizes leave room for a window.
  Sizes sizes = {b.varying(b.between(1, 3)), b.one_of({1, 3, 8})};
  for (int d = 0; d < dims; ++d) sizes.push_back(b.varying(b.between(6, 12), 5));
  return b.input(sizes);
}

}  // namespace

Convolution Convolution::draw(Builder& b, int dims, int inputs) {
  if (inputs == 0) throw Unfit();
  Convolution layer{.inputs = inputs, .groups = b.one_of({1, 1, 1, inputs, inputs, inputs % 2 == 0 ? 2 : 1})};
  layer.outputs = b.chance(0.4)      ? inputs
                  : layer.groups > 1 ? layer.groups * b.between(1, 3)
                                     : b.one_of({1, 3, 8, 16, 17});
  layer.kernel = each(b, dims, {1, 1, 2, 3, 3, 3, 4, 5, 7});
  layer.stride = each(b, dims, {1, 1, 1, 2, 2, 3, 4});
  layer.dilation = each(b, dims, {1, 1, 1, 1, 2, 3});
  layer.padding = each(b, dims, {0, 0, 1, 2, 4});
  layer.output_padding = Sizes(dims, 0);
  layer.transposed = b.chance(0.25);
  const bool keeps_size = b.chance(0.5);
  for (int d = 0; d < dims; ++d) {
    if (keeps_size) layer.padding[d] = layer.kernel[d] / 2 * layer.dilation[d];
    if (layer.transposed)
      layer.output_padding[d] = b.below(std::max(layer.stride[d].bound(), layer.dilation[d].bound()));
  }
  return layer;
}

Sizes Convolution::filter_sizes() const {
  Sizes sizes = transposed ? Sizes{inputs, outputs / groups} : Sizes{outputs, inputs / groups};
  sizes.insert(sizes.end(), kernel.begin(), kernel.end());
  return sizes;
}

int Convolution::fan_in() const { return static_cast<int>(count_of(kernel).bound()) * inputs / groups; }

Term Convolution::apply(Term x, Term filter, std::optional<Term> bias) const {
  return x.builder->op("convolution.out",
                       {x, filter, or_none(bias), stride, padding, dilation, transposed, output_padding, groups});
}

Term convolution(Builder& b) {
  const int dims = b.one_of({1, 1, 2, 2, 2, 2, 2, 3});
  Term x = image_for(b, dims);
  const Convolution layer = Convolution::draw(b, dims, x.fixed_size(1));
  if (count_of(x.sizes()).bound() / layer.inputs * layer.fan_in() * layer.outputs > 600'000) throw Unfit();
  if (b.chance(0.2)) x = pad(x, each(b, 2 * b.between(1, dims), {0, 1, 2, 3}), b.slips() ? 1 : 0);
  x = convolve(x, layer);
  return with_tail(b.chance(0.3) ? normalize_channels(x) : x);
}

Term wide_convolution(Builder& b) {
  const int inputs = b.one_of({24, 32, 33, 48, 64});
  Convolution layer{inputs, b.one_of({inputs, inputs, 32, 35, 64})};
  Sizes sizes = {b.varying(b.one_of({1, 1, 2})), inputs};
  if (b.chance(0.8)) {
    sizes.insert(sizes.end(), {b.varying(b.between(7, 18), 3), b.between(7, 18)});
    layer.kernel = {3, 3};
    layer.padding = b.chance(0.6) ? Sizes{1, 1} : each(b, 2, {0, 1, 2, 3});
    layer.stride = layer.dilation = {1, 1};
    layer.output_padding = {0, 0};
  } else {
    sizes.push_back(b.varying(b.between(300, 600), 8));
    layer.kernel = {b.between(3, 8)};
    layer.padding = {b.one_of({0, 1, 3, 9})};
    layer.stride = {b.one_of({1, 1, 2, 3})};
    layer.dilation = {b.slips() ? 2 : 1};
    layer.transposed = b.chance(0.4);
    layer.output_padding = {layer.transposed ? b.below(layer.stride[0].bound()) : 0};
  }
  const Term y = convolve(b.input(sizes), layer);
  return with_tail(b.chance(0.3) ? normalize_channels(y) : y);
}

Term network(Builder& b) {
  const int dims = b.one_of({1, 2, 2, 2, 3});
  const auto layer = [&](Term x, int outputs, int taps, int groups = 1) {
    return convolve(x, {x.fixed_size(1), outputs, groups, Sizes(dims, taps), Sizes(dims, 1), Sizes(dims, taps / 2),
                        Sizes(dims, 1), Sizes(dims, 0)});
  };
  const auto width = [&] { return b.one_of({3, 4, 8, 9, 16, 24, 32, 40}); };
  Sizes sizes = {b.varying(b.between(1, 2)), b.one_of({1, 3, 8})};
  Sizes pixel_dims;
  for (int d = 0; d < dims; ++d) {
    const int size = dims == 1 ? b.between(2, 60) : b.between(2, dims == 2 ? 9 : 4);
    sizes.push_back(b.chance(0.5) ? b.varying(size) : Size(size));
    pixel_dims.emplace_back(d + 2);
  }
  Term x = layer(b.input(sizes), width(), 3);
  for (int count = b.between(1, 3); count > 0; --count) {
    const int channels = x.fixed_size(1);
    if (count_of(x.sizes()).bound() > 20'000) break;
    switch (b.below(dims == 2 ? 11 : 8)) {
      case 0:
        x = x * apply("sigmoid", layer(mean(x, pixel_dims), channels, 1));
        break;
      case 1:
        x = cat({x, activate(layer(x, width(), 1))}, 1);
        break;
      case 2:
        x = b.chance(0.5) ? slice(x, 1, channels / 2, kNone) : pad(x, each(b, 2, {0, 1, 2}), 0.5);
        break;
      case 3:
        x = view(transpose(activate(transpose(flatten(x, 2, -1), 1, 2)), 1, 2), x.sizes());
        break;
      case 4:
        x = channel_norm(b);
        if (x.rank() != dims + 2) return x;
        break;
      case 5:
        x = where(b.op("gt.Scalar_out", {x, 0}, WICK_BOOL), x,
                  x * b.weight(b.chance(0.5) ? Sizes{1} : mean(select(x, 0, 0), each(b, 1, {-1})).sizes()));
        break;
      case 6:
      case 7:
        x = with_tail(layer(x, channels, b.one_of({3, 5}), channels));
        break;
      case 8:
        x = b.op("avg_pool2d.out",
                 {x, Sizes{2, 2}, each(b, 2, {1, 2}), Sizes{1, 1}, b.chance(0.5), b.chance(0.5), kNone});
        break;
      default:
        x = b.chance(0.3)   ? b.op("upsample_bilinear2d.vec_out", {x, Sizes{14, 15}, false, kNone})
            : b.chance(0.5) ? b.op("upsample_nearest2d.vec_out", {x, kNone, std::vector{2.0, 2.0}})
                            : b.op("upsample_bilinear2d.vec_out", {x, kNone, b.chance(0.5), std::vector{2.0, 3.0}});
        if (b.chance(0.6)) x = layer(b.chance(0.5) ? cat({b.input(x.sizes()), x}, 1) : x, width(), 1);
    }
  }
  return with_tail(layer(x, width(), b.one_of({1, 3})));
}

Term blocks(Builder& b) {
  const int dims = b.one_of({1, 2, 2});
  const auto layer = [&](Term x, int outputs, int taps = 1, int groups = 1, int stride = 1, int dilation = 1) {
    const int padding = b.slips() ? b.below(taps + 1) : taps / 2 * dilation;
    return convolve(x, {x.fixed_size(1), outputs, groups, Sizes(dims, taps), Sizes(dims, stride), Sizes(dims, padding),
                        Sizes(dims, dilation), Sizes(dims, 0)});
  };
  const auto spread = [&](Term x, int stride) {
    const int channels = x.fixed_size(1);
    const int groups = b.one_of({channels, channels, channels, channels % 4 == 0 ? channels / 4 : 1});
    return layer(x, channels, b.one_of({2, 3, 3, 3, 5, 7}), groups, stride, b.one_of({1, 1, 1, 2}));
  };
  const auto width = [&] { return b.one_of({4, 8, 12, 16, 19, 32}); };
  const Sizes to_back = dims == 1 ? Sizes{0, 2, 1} : Sizes{0, 2, 3, 1};
  const Sizes to_front = dims == 1 ? Sizes{0, 2, 1} : Sizes{0, 3, 1, 2};
  Sizes sizes = {b.one_of({1, 1, 1, 2, 3}), b.one_of({3, 8}), dims == 1 ? b.between(40, 200) : b.between(12, 30)};
  if (dims == 2) sizes.emplace_back(b.one_of({3, 7, 12, 13}));
  Term x = layer(b.input(sizes), width(), b.one_of({1, 3}));
  for (int count = b.between(1, 3); count > 0; --count) {
    const int channels = x.fixed_size(1);
    switch (b.below(dims == 2 ? 9 : 7)) {
      case 0:
        x = x + layer(activate(spread(activate(layer(x, width())), 1)), channels);
        break;
      case 1:
        x = layer(activate(spread(x, b.one_of({1, 2, 3}))), width());
        break;
      case 2:
        x = layer(activate(normalize_channels(cat({x, spread(x, 1)}, 1))), width());
        break;
      case 3:
        x = slice(x, 1, 0, channels / 2) * apply("sigmoid", slice(x, 1, channels - channels / 2, kNone));
        break;
      case 4: {
        const Term rows = permute(x, to_back);
        const Term normalized =
            b.op_with_results("native_layer_norm.out", {rows, Sizes{channels}, b.weight({channels}), kNone, 1e-5},
                              {x.dtype(), x.dtype(), x.dtype()})[0];
        const Term hidden = activate(linear(normalized, b.weight({32, channels}), b.weight({32})));
        x = x + permute(linear(hidden, b.weight({channels, 32}), kNone) * b.weight({channels}), to_front);
        break;
      }
      case 5: {
        // Padding by reflection, which may add nothing.
        const int length = x.fixed_size(2);
        std::vector<double> places;
        for (int at = -b.below(std::min(length, 3)); at < length; ++at) places.push_back(std::abs(at));
        const Term index = b.constant({static_cast<int>(places.size())}, places, WICK_INT64);
        x = spread(b.op("index.Tensor_out", {x, indices(2, {index})}), 1);
        break;
      }
      case 6:
        x = layer(b.chance(0.5) ? cat({x}, 1) : pad(x, {0, 0}), width());
        break;
      case 7:
        x = layer(x * apply("sigmoid", layer(mean(x, {2, 3}), channels)), width());
        break;
      default:
        x = b.op("avg_pool2d.out",
                 {x, Sizes{3, 3}, each(b, 2, {1, 2}), each(b, 2, {0, 1}), b.chance(0.3), b.chance(0.5), kNone});
    }
  }
  return with_tail(x);
}

Term long_mean(Builder& b) {
  const Term x = b.input({1, 1, b.varying(b.between(150, 270), 100), b.between(150, 270)});
  const Term y = convolve(x, {1, b.between(1, 2), 1, {1, 1}, {1, 1}, {0, 0}, {1, 1}, {0, 0}});
  switch (b.below(4)) {
    case 0:
      return b.op("_adaptive_avg_pool2d.out", {y, each(b, 2, {1, 2})});
    case 1:
      return b.op("avg_pool2d.out", {y, Sizes{100, 150}, Sizes{100, 150}, Sizes{0, 0}, false, true, kNone});
    case 2:
      return normalize_channels(y);
    default:
      return mean(y, {-1, -2}, b.chance(0.5));
  }
}

Term pool(Builder& b) {
  const int dims = b.chance(0.85) ? 2 : 3;
  const Term x = dims == 2 && b.chance(0.15) ? unsqueeze(b.pick(3, 3), -2)
                 : b.slips()                 ? b.pick(3, 3)
                                             : image_for(b, dims);
  if (b.chance(0.15)) return b.op("_adaptive_avg_pool2d.out", {x, each(b, 2, {1, 1, 2, 3})});
  const Sizes kernel = each(b, dims, {1, 1, 2, 2, 3, 3, 4, 5});
  const Sizes stride = b.slips() ? Sizes() : each(b, dims, {1, 2, 2, 3, 4});
  Sizes padding;
  for (const Size& size : kernel) padding.emplace_back(b.between(0, size.bound() / 2));
  const bool rounds_up = b.chance(0.3);
  if (b.chance(0.5)) {
    return b.op(dims == 2 ? "avg_pool2d.out" : "avg_pool3d.out",
                {x, kernel, stride, padding, rounds_up, b.chance(0.5), b.slips() ? Argument(3) : kNone});
  }
  return b.op_with_results(dims == 2 ? "max_pool2d_with_indices.out" : "max_pool3d_with_indices.out",
                           {x, kernel, stride, padding, each(b, dims, {1, 1, 1, 2}), rounds_up},
                           {x.dtype(), WICK_INT64})[0];
}

Term upsampling(Builder& b) {
  const Term x = b.pick(4, 4);
  const bool has_sizes = b.chance(0.4);
  const Argument sizes =
      has_sizes ? Argument(b.chance(0.3) ? Sizes{x.size(2) * 2, x.size(3) * 2} : each(b, 2, {1, 2, 5, 8, 13})) : kNone;
  const double factor = b.one_of({2.0, 2.0, 3.0, 1.0, 0.5, 1.5});
  const Argument factors =
      has_sizes ? Argument(kNone) : std::vector{factor, b.chance(0.7) ? factor : b.one_of({1.0, 2.0, 2.1})};
  if (b.chance(0.5)) return b.op("upsample_nearest2d.vec_out", {x, sizes, factors});
  return b.op("upsample_bilinear2d.vec_out", {x, sizes, b.chance(0.4), factors});
}

}  // namespace wick::differential
