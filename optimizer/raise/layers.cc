// The spellings of products, windows, statistics and transforms.
#include <algorithm>

#include "optimizer/raise/spelling.h"
#include "optimizer/raise/writer.h"

namespace wick::optimizer {
namespace {

template <int kRank, bool kAdds>
Meaning product(const Spelled& call) {
  const Product product{call[kAdds ? 1 : 0], call[kAdds ? 2 : 1], kAdds ? call[0] : nullptr,
                        kAdds ? call.number(4).value_or(0) : 1, kAdds ? call.number(3).value_or(0) : 1};
  const bool has_ranks = product.a->rank() == kRank && product.b->rank() == kRank && call.out().rank() == kRank;
  // A factor of 0 also hides a NaN.
  return has_ranks && product.scale != 0 && product.addend_scale != 0 ? product : Meaning();
}

Meaning linear(const Spelled& call) {
  const Linear linear{call[0], call[1], true, call.optional(2)};
  if (linear.weight->rank() != 2 || linear.weight->dynamic || call.x().rank() == 0 ||
      call.out().rank() != call.x().rank()) {
    return {};
  }
  const bool has_row = linear.bias == nullptr || linear.bias->shape == Extents{Extent::fixed(linear.outputs())};
  return has_row ? linear : Meaning();
}

// Sets one field of each window from a list of one number, or of one for each.
bool read_windows(const Operand& list, Index Window::*field, int least, std::vector<Window>& windows) {
  const Ints numbers = list.integers().value_or(Ints());
  if (numbers.size() != 1 && numbers.size() != windows.size()) return false;
  for (size_t i = 0; i < windows.size(); ++i) {
    const int64_t number = numbers[numbers.size() == 1 ? 0 : i];
    if (number < least || number >= kLargestWindow) return false;
    windows[i].*field = static_cast<Index>(number);
  }
  return true;
}

bool read_padding(const Operand& list, std::vector<Window>& windows) {
  return read_windows(list, &Window::before, 0, windows) && read_windows(list, &Window::after, 0, windows);
}

Meaning convolution(const Spelled& call) {
  const int rank = call.x().rank();
  const Operand& weight = *call[1];
  const int64_t groups = call[8]->integer().value_or(0);
  if (rank < 3 || rank > 5 || weight.rank() != rank || call.out().rank() != rank || weight.dynamic ||
      weight.numel() == 0 || !call.flag(6) || groups < 1 || weight.bound(0) % groups != 0) {
    return {};
  }
  Convolution conv{call[0],
                   call[1],
                   call.optional(2),
                   std::vector<Window>(rank - 2),
                   static_cast<Index>(groups),
                   call.flag(6) == true};
  const bool has_lists = read_windows(*call[3], &Window::stride, 1, conv.windows) &&
                         read_padding(*call[4], conv.windows) &&
                         read_windows(*call[5], &Window::dilation, 1, conv.windows) &&
                         (!conv.transposed || read_windows(*call[7], &Window::extra, 0, conv.windows));
  for (int d = 2; d < rank; ++d) {
    Window& window = conv.windows[d - 2];
    window.size = weight.bound(d);
    if (window.size >= kLargestWindow || window.extra >= std::max(window.stride, window.dilation)) return {};
  }
  const bool has_row = conv.bias == nullptr || conv.bias->shape == Extents{Extent::fixed(conv.outputs())};
  return has_lists && has_row && call.out().bound(1) == conv.outputs() ? std::move(conv) : Meaning();
}

template <int kAxes, bool kTakesMaxima>
Meaning pool(const Spelled& call) {
  const std::optional<bool> rounds_up = call.flag(kTakesMaxima ? 5 : 4);
  const std::optional<bool> counts_padding = kTakesMaxima ? false : call.flag(5);
  const int batch_dims = call.x().rank() - kAxes;
  if (!rounds_up || !counts_padding || (batch_dims != 1 && batch_dims != 2) || call.out().rank() != call.x().rank())
    return {};
  Pool pool{call[0], kTakesMaxima, std::vector<Window>(kAxes), *rounds_up, *counts_padding};
  const bool is_plain =
      kTakesMaxima ? call.node.gives_only_first_output() && read_windows(*call[4], &Window::dilation, 1, pool.windows)
                   : call[6]->is_none();
  const auto has_short_padding = [](const Window& window) { return window.before <= window.size / 2; };
  const bool is_valid = read_windows(*call[1], &Window::size, 1, pool.windows) &&
                        read_windows(*call[call[2]->items.empty() ? 1 : 2], &Window::stride, 1, pool.windows) &&
                        read_padding(*call[3], pool.windows) &&
                        std::all_of(pool.windows.begin(), pool.windows.end(), has_short_padding);
  return is_plain && is_valid ? std::move(pool) : Meaning();
}

// If its windows are all alike.
Meaning adaptive_pool(const Spelled& call) {
  const Ints sizes = call[1]->integers().value_or(Ints());
  if (call.x().rank() != 4 || call.out().rank() != 4 || sizes.size() != 2) return {};
  Pool pool{call[0], false};
  for (const int d : {2, 3}) {
    const Index pixels = call.x().extent(d).size().value_or(0);
    const int64_t count = sizes[d - 2];
    if (pixels == 0 || count < 1 || pixels % count != 0 || pixels / count >= kLargestWindow) return {};
    pool.windows.push_back({static_cast<Index>(pixels / count), static_cast<Index>(pixels / count)});
  }
  return pool;
}

template <bool kIsBilinear>
Meaning resize(const Spelled& call) {
  const Operand& scales = *call[kIsBilinear ? 3 : 2];
  const Ints sizes = call[1]->integers().value_or(Ints());
  const std::span<const double> factors = scales.is_none() ? std::span<const double>() : scales.literal.items<double>();
  if (call.x().rank() != 4 || call.out().rank() != 4 || (kIsBilinear && !call.flag(2)) ||
      (scales.is_none() ? sizes.size() : factors.size()) != 2) {
    return {};
  }
  for (const int d : {2, 3}) {
    // The operator prefers its scales to the ratio of the sizes, so they must be that ratio.
    const auto pixels = static_cast<double>(call.x().extent(d).size().value_or(0));
    const double size = scales.is_none() ? static_cast<double>(sizes[d - 2]) : factors[d - 2] * pixels;
    if (size != static_cast<double>(call.out().bound(d))) return {};
  }
  return Resize{call[0], kIsBilinear, kIsBilinear && call.flag(2) == true};
}

Meaning reduce(const Spelled& call, Reduce::Type type, size_t keeps, std::optional<double> correction = 0) {
  std::optional<Ints> dims = call.dims(1, call.x().rank());
  const std::optional<bool> keeps_dims = call.flag(keeps);
  if (!dims || dims->empty() || !keeps_dims || !correction ||
      call.out().rank() != call.x().rank() - (*keeps_dims ? 0 : std::ssize(*dims))) {
    return {};
  }
  std::sort(dims->begin(), dims->end());
  return Reduce{type, call[0], *dims, *keeps_dims, *correction};
}

Meaning variance(const Spelled& call) {
  return reduce(call, Reduce::kVariance, 3, call[2]->is_none() ? 1 : call.number(2));
}

Meaning softmax(const Spelled& call) {
  const std::optional<int> dim = call.dim(1, call.x().rank());
  return dim && call.flag(2) == false && same_bounds(call.x(), call.out()) ? Softmax{call[0], *dim} : Meaning();
}

// All the norms take float32 here, and give a result like it and two statistics, which must go unused.
bool is_usual_norm(const Spelled& call, int least_rank, size_t first_parameter, size_t parameters, int dim) {
  const Operand& x = call.x();
  const auto fits = [&](const Operand* given) {
    return given->is_none() || (given->is_float() && given->shape == Extents{Extent::fixed(x.bound(dim))});
  };
  const auto first = call.node.call.arguments.begin() + static_cast<Index>(first_parameter);
  learn_extents(call.out(), {x.shape.begin(), x.shape.end()});
  return x.is_float() && x.rank() >= least_rank && call.out().is_float() && same_bounds(x, call.out()) &&
         std::all_of(first, first + static_cast<Index>(parameters), fits) && call.node.gives_only_first_output();
}

Meaning layer_norm(const Spelled& call) {
  const double eps = call.number(4).value_or(-1);
  if (!is_usual_norm(call, 1, 2, 2, -1) || call[1]->integers() != Ints{call.x().bound(-1)} || eps < 0) return {};
  return Norm{.x = call[0], .weight = call.optional(2), .bias = call.optional(3), .centered = true, .eps = eps};
}

Meaning group_norm(const Spelled& call) {
  const std::optional<double> eps = call.number(7);
  if (!is_usual_norm(call, 2, 1, 2, 1) || !eps || !call[6]->integer()) return {};
  return GroupNorm{call[0], call.optional(1), call.optional(2), call[6]->integer(), *eps};
}

// Instance norm arrives as a batch norm in training, with the samples among the channels.
Meaning instance_norm(const Spelled& call) {
  const std::optional<double> eps = call.number(5);
  if (!is_usual_norm(call, 2, 1, 2, 1) || call.x().bound(0) != 1 || call.flag(3) != true || !eps) return {};
  return GroupNorm{call[0], call.optional(1), call.optional(2), std::nullopt, *eps};
}

// As PyTorch computes it: x * factor + offset.
Meaning batch_norm(const Spelled& call) {
  const std::optional<double> eps = call.number(6);
  if (!is_usual_norm(call, 2, 1, 4, 1) || !eps) return {};
  Sizes column(call.x().rank() - 1, 1);
  column[0] = call.x().bound(1);
  auto factors = call.graph.floats(call.optional(1), column[0], 1);
  auto offsets = call.graph.floats(call.optional(2), column[0], 0);
  const auto means = call.graph.floats(call[3], column[0], 0);
  const auto variances = call.graph.floats(call[4], column[0], 1);
  if (!factors || !offsets || !means || !variances) return {};
  for (Index c = 0; c < column[0]; ++c) {
    const double factor = (*factors)[c] / std::sqrt((*variances)[c] + *eps);
    (*offsets)[c] = static_cast<float>((*offsets)[c] - (*means)[c] * factor);
    (*factors)[c] = static_cast<float>(factor);
  }
  const Writer writer(call.graph, &call.node);
  Operand* scaled = writer.map(Function::kMultiply, call[0], call.graph.constant(*factors, column));
  writer.map(Function::kAdd, scaled, call.graph.constant(*offsets, column), call.node.out());
  call.graph.erase_if_unused(&call.node);
  return {};
}

Meaning unfold(const Spelled& call) {
  const int rank = call.x().rank();
  const Unfold unfold{call[0], call[2]->integer().value_or(0), call[3]->integer().value_or(0)};
  const bool is_valid = unfold.length > 0 && unfold.hop > 0 && call.out().rank() == rank + 1;
  return is_valid && call.dim(1, rank) == rank - 1 ? unfold : Meaning();
}

template <bool kIsInverse>
Meaning transform(const Spelled& call) {
  const int rank = call.x().rank();
  const int64_t normalization = call[2]->integer().value_or(-1);
  const Operand& real = kIsInverse ? call.out() : call.x();
  const Operand& complex = kIsInverse ? call.x() : call.out();
  if (call.dims(1, rank) != Ints{rank - 1} || normalization < 0 || normalization > 2 || call.out().rank() != rank ||
      !real.is_float() || complex.dtype != ScalarType::kComplex64 ||
      (kIsInverse ? !call[3]->integer() : call.flag(3) != true)) {
    return {};
  }
  return Fft{call[0], static_cast<fft::Normalization>(normalization), kIsInverse ? call[3]->integer() : std::nullopt};
}

// clang-format off
constexpr Spelling kSpellings[] = {
    {"aten::mm.out", product<2, false>},
    {"aten::addmm.out", product<2, true>},
    {"aten::bmm.out", product<3, false>},
    {"aten::baddbmm.out", product<3, true>},
    {"aten::linear.out", linear},
    {"aten::convolution.out", convolution},
    {"aten::max_pool2d_with_indices.out", pool<2, true>},
    {"aten::max_pool3d_with_indices.out", pool<3, true>},
    {"aten::avg_pool2d.out", pool<2, false>},
    {"aten::avg_pool3d.out", pool<3, false>},
    {"aten::_adaptive_avg_pool2d.out", adaptive_pool},
    {"aten::upsample_bilinear2d.vec_out", resize<true>},
    {"aten::upsample_nearest2d.vec_out", resize<false>},
    {"aten::sum.IntList_out", [](const Spelled& call) { return reduce(call, Reduce::kSum, 2); }},
    {"aten::mean.out", [](const Spelled& call) { return reduce(call, Reduce::kMean, 2); }},
    {"aten::amax.out", [](const Spelled& call) { return reduce(call, Reduce::kMax, 2); }},
    {"aten::max.dim_max", [](const Spelled& call) { return reduce(call, Reduce::kMax, 2); }},
    {"aten::any.out", [](const Spelled& call) { return reduce(call, Reduce::kAny, 2); }},
    {"aten::var.out", variance},
    {"aten::var.correction_out", variance},
    {"aten::_softmax.out", softmax},
    {"aten::native_layer_norm.out", layer_norm},
    {"aten::native_group_norm.out", group_norm},
    {"aten::_native_batch_norm_legit.no_stats_out", instance_norm},
    {"aten::_native_batch_norm_legit_no_training.out", batch_norm},
    {"aten::unfold_copy.out", unfold},
    {"aten::_fft_r2c.out", transform<false>},
    {"aten::_fft_c2r.out", transform<true>},
};
// clang-format on

}  // namespace

std::span<const Spelling> spellings_of_layers() { return kSpellings; }

}  // namespace wick::optimizer
