// Batch and group normalisation. Both find some means and variances, and then shift and scale each channel.
#include <cmath>

#include "portable_ops/reduce/lanes.h"
#include "portable_ops/reduce/moments.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/map.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

// One number for each channel of the batch or, with groups, of each sample. They are of the input's compute type.
class ChannelValues : public View {
 public:
  static void reserve(Needs& needs, const Tensor& x, int64_t samples, int copies) {
    const int64_t size = samples * lane_length(x, 1) * wick::element_size(compute_type(x.dtype()));
    for (int i = 0; i < copies; ++i) needs.scratch<std::byte>(size);
  }

  // Takes a shape that broadcasts to that of `x`.
  Status allocate(Context& ctx, const Tensor& x, Index samples) {
    Dims shape{samples, x.size(1)};
    while (shape.rank() < x.rank()) shape.push_back(1);
    View::operator=(View(compute_type(x.dtype()), nullptr, shape));
    std::byte* memory = nullptr;
    WICK_TRY(ctx.scratch(memory, nbytes()));
    rebase(memory);
    return Status::kOk;
  }

  View as(const Dims& shape) const { return {dtype(), data(), shape}; }
  View matrix() const { return as({size(0), size(1)}); }
  View flat() const { return as({numel()}); }
};

Status check_channels(Context& ctx, const Tensor& x, Operands per_channel, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", x, kFloats));
  WICK_CHECK(ctx, x.rank() >= 2, "an input of shape {} has no channels", x.sizes());
  for (const Tensor* values : per_channel) {
    WICK_CHECK(ctx, values == nullptr || same_shape(values->sizes(), x.sizes().subspan(1, 1)),
               "the input has {} channels, but a parameter has shape {}", x.size(1), values->sizes());
  }
  WICK_TRY(check_computed_alike(ctx, x, per_channel));
  WICK_TRY(check_dtype(ctx, "the output", out, x.dtype()));
  return resize_outputs(ctx, x.sizes(), {&out}, per_channel);
}

// Replaces variances with the reciprocals of the standard deviations.
Status invert_deviations(Context& ctx, View variance, Wide eps) {
  const auto invert = [eps](auto v) { return static_cast<decltype(v)>(1 / wide::sqrt(v + eps)); };
  return map<kFloats>(ctx, variance.dtype(), variance, invert, variance);
}

// out = (x - mean) * scale * weight + bias. It overwrites `scale`.
Status normalize(Context& ctx, const Tensor& x, const ChannelValues& mean, const ChannelValues& scale,
                 const Tensor* weight, const Tensor* bias, Tensor& out) {
  if (weight != nullptr) {
    View scales = scale.matrix();
    WICK_TRY(map<kFloats>(
        ctx, scale.dtype(), scales, [](auto a, auto b) { return a * b; }, scales, *weight));
  }
  ChannelValues shift;
  WICK_TRY(shift.allocate(ctx, x, 1));
  WICK_TRY(bias != nullptr ? copy_into(ctx, shift.flat(), *bias) : fill(ctx, shift, 0));
  const auto affine = [](auto value, auto center, auto factor, auto offset) {
    return (value - center) * factor + offset;
  };
  return map<kFloats>(ctx, scale.dtype(), out, affine, x, mean, scale, shift);
}

void prepare_batch_norm(Needs& needs, const Tensor& x) { ChannelValues::reserve(needs, x, 1, 3); }

// The two outputs for the statistics are empty here.
Status batch_norm_inference(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias,
                            const Tensor& running_mean, const Tensor& running_var, double /*momentum*/, double eps,
                            Tensor& out, Tensor& saved_mean, Tensor& saved_rstd) {
  WICK_TRY(check_channels(ctx, x, {weight, bias, &running_mean, &running_var}, out));
  // Some exporters plan them with one element for each channel. Nothing reads them.
  for (Tensor* saved : {&saved_mean, &saved_rstd}) {
    if (!saved->accepts(Dims{0})) continue;
    WICK_TRY(resize_outputs(ctx, Dims{0}, {saved}, {weight, bias, &running_mean, &running_var}));
  }
  ChannelValues mean;
  ChannelValues scale;
  WICK_TRY(mean.allocate(ctx, x, 1));
  WICK_TRY(scale.allocate(ctx, x, 1));
  WICK_TRY(copy_into(ctx, mean.flat(), running_mean));
  WICK_TRY(copy_into(ctx, scale.flat(), running_var));
  WICK_TRY(invert_deviations(ctx, scale, eps));
  return normalize(ctx, x, mean, scale, weight, bias, out);
}

// Moves `running`, if there is one, towards `observed` times `factor`.
Status track(Context& ctx, Tensor* running, const ChannelValues& observed, Wide factor, Wide momentum) {
  if (running == nullptr) return Status::kOk;
  const auto blend = [&](auto old, auto seen) {
    return static_cast<decltype(old)>(momentum * factor * seen + (1 - momentum) * old);
  };
  return map<kFloats>(ctx, observed.dtype(), *running, blend, *running, observed.flat());
}

Status batch_norm_training(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias,
                           Tensor* running_mean, Tensor* running_var, double momentum, double eps, Tensor& out,
                           Tensor& saved_mean, Tensor& saved_rstd) {
  const Operands parameters = {weight, bias, running_mean, running_var};
  WICK_TRY(check_channels(ctx, x, parameters, out));
  WICK_CHECK(ctx, x.numel() > 0, "an input of shape {} has no statistics", x.sizes());
  WICK_TRY(check_computed_alike(ctx, x, {&saved_mean, &saved_rstd}));
  WICK_TRY(resize_outputs(ctx, Dims{x.size(1)}, {&saved_mean, &saved_rstd}, parameters));
  ChannelValues mean;
  ChannelValues scale;
  WICK_TRY(mean.allocate(ctx, x, 1));
  WICK_TRY(scale.allocate(ctx, x, 1));
  const Reduction all_but_channels{.keepdim = true, .dims = ~uint32_t{2}};
  WICK_TRY(find_moments(ctx, x, all_but_channels, 0, scale, &mean));
  const auto count = static_cast<Wide>(all_but_channels.count(x));
  WICK_TRY(track(ctx, running_mean, mean, 1, momentum));
  WICK_TRY(track(ctx, running_var, scale, count / (count - 1), momentum));
  WICK_TRY(invert_deviations(ctx, scale, eps));
  WICK_TRY(copy_into(ctx, saved_mean, mean.flat()));
  WICK_TRY(copy_into(ctx, saved_rstd, scale.flat()));
  return normalize(ctx, x, mean, scale, weight, bias, out);
}

Status batch_norm(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias, Tensor& running_mean,
                  Tensor& running_var, bool training, double momentum, double eps, Tensor& out, Tensor& saved_mean,
                  Tensor& saved_rstd) {
  if (training) {
    return batch_norm_training(ctx, x, weight, bias, &running_mean, &running_var, momentum, eps, out, saved_mean,
                               saved_rstd);
  }
  return batch_norm_inference(ctx, x, weight, bias, running_mean, running_var, momentum, eps, out, saved_mean,
                              saved_rstd);
}

Status batch_norm_untracked(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias, bool training,
                            double momentum, double eps, Tensor& out, Tensor& saved_mean, Tensor& saved_rstd) {
  WICK_CHECK(ctx, training, "outside training, batch normalisation needs running statistics");
  return batch_norm_training(ctx, x, weight, bias, nullptr, nullptr, momentum, eps, out, saved_mean, saved_rstd);
}

void prepare_group_norm(Needs& needs, const Tensor& x) {
  ChannelValues::reserve(needs, x, lane_length(x, 0), 2);
  ChannelValues::reserve(needs, x, 1, 1);
}

// Copies the value of each group's first channel to its other channels. Not inlined, to spare firmware's stack.
[[gnu::noinline]] Status repeat_first(Context& ctx, const ChannelValues& values, const Dims& by_group) {
  return copy_into(ctx, values.as(by_group).narrow(2, 1, by_group[2] - 1), values.as(by_group).narrow(2, 0, 1));
}

[[gnu::noinline]] View first_of_groups(const ChannelValues& values, const Dims& by_group) {
  return values.as(by_group).select(2, 0);
}

// Finds the statistics of each group, saves them, and repeats them for each of the group's channels.
Status find_group_statistics(Context& ctx, const Tensor& x, Index groups, double eps, const ChannelValues& mean,
                             const ChannelValues& scale, Tensor& saved_mean, Tensor& saved_rstd) {
  const Index members = x.size(1) / groups;
  View grouped(x);
  grouped.restride(1, members, x.stride(1)).insert(1, groups, members * x.stride(1));
  const Dims by_group{x.size(0), groups, members};
  View means = first_of_groups(mean, by_group);
  View scales = first_of_groups(scale, by_group);
  WICK_TRY(find_moments(ctx, grouped, {.dims = ~uint32_t{3}}, 0, scales, &means));
  WICK_TRY(invert_deviations(ctx, scales, eps));
  WICK_TRY(copy_into(ctx, saved_mean, means));
  WICK_TRY(copy_into(ctx, saved_rstd, scales));
  WICK_TRY(repeat_first(ctx, mean, by_group));
  return repeat_first(ctx, scale, by_group);
}

Status group_norm(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias, int64_t samples,
                  int64_t channels, int64_t positions, int64_t groups, double eps, Tensor& out, Tensor& saved_mean,
                  Tensor& saved_rstd) {
  WICK_TRY(check_channels(ctx, x, {weight, bias}, out));
  WICK_CHECK(ctx, x.rank() < kMaxRank, "an input of rank {} has too many dimensions to be grouped", x.rank());
  WICK_CHECK(ctx, samples == x.size(0) && channels == x.size(1) && positions == rows_of(x, x.rank() - 2).size(1),
             "shape {} is not {} samples of {} channels at {} positions", x.sizes(), samples, channels, positions);
  WICK_CHECK(ctx, groups > 0 && channels % groups == 0, "{} channels do not make {} equal groups", channels, groups);
  WICK_TRY(check_computed_alike(ctx, x, {&saved_mean, &saved_rstd}));
  WICK_TRY(resize_outputs(ctx, Dims{x.size(0)}.push_back(groups), {&saved_mean, &saved_rstd}, {&x, &out}));
  if (x.numel() == 0) {
    WICK_TRY(fill(ctx, saved_mean, 0));
    return fill(ctx, saved_rstd, std::nan(""));
  }
  ChannelValues mean;
  ChannelValues scale;
  WICK_TRY(mean.allocate(ctx, x, x.size(0)));
  WICK_TRY(scale.allocate(ctx, x, x.size(0)));
  WICK_TRY(find_group_statistics(ctx, x, static_cast<Index>(groups), eps, mean, scale, saved_mean, saved_rstd));
  return normalize(ctx, x, mean, scale, weight, bias, out);
}

}  // namespace

WICK_OP(batch_norm, "aten::_native_batch_norm_legit.out", prepare_batch_norm);
WICK_OP(batch_norm_untracked, "aten::_native_batch_norm_legit.no_stats_out", prepare_batch_norm);
WICK_OP(batch_norm_inference, "aten::_native_batch_norm_legit_no_training.out", prepare_batch_norm);
WICK_OP(group_norm, "aten::native_group_norm.out", prepare_group_norm);

}  // namespace wick::ops
