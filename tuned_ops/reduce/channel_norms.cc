// Batch and group normalisation. Both find a mean and a scale for each channel, and then apply them in one pass.
#include "tuned_ops/reduce/channel_norms.h"

#include <algorithm>
#include <cmath>

#include "portable_ops/support/shapes.h"
#include "tuned_ops/reduce/axis.h"

namespace wick::tuned {
namespace {

using ops::Dims;

constexpr ScalarType kFloat32 = ScalarType::kFloat32;
constexpr uint32_t kPositions = ~uint32_t{3};  // The dimensions after the samples and the channels.

// The mean and the variance of each channel: of the whole batch, or of each sample.
class Statistics {
 public:
  static void reserve(Needs& needs, const Tensor& x) {
    if (x.rank() < 2) return;
    for (int i = 0; i < 2; ++i) needs.scratch<float>(x.size(0) * x.size(1));
    for (int i = 0; i < 2; ++i) needs.scratch<float>(x.size(1));
    Floats::reserve(needs, {&x});
  }

  Status allocate(Context& ctx, const Tensor& x, Index samples) {
    shape_ = {samples, x.size(1)};
    while (shape_.rank() < x.rank()) shape_.push_back(1);
    WICK_TRY(ctx.scratch(means, count()));
    return ctx.scratch(variances, count());
  }

  // Of each channel of each sample. Taking channels one by one serves every layout, and gives all threads work.
  Status measure(Context& ctx, const Tensor& x) {
    const std::optional<reduce::Axis> axis = axis_of(x, kPositions);
    WICK_TRY(allocate(ctx, x, x.size(0)));
    if (!axis || !keeps_order(x, kPositions, as_tensor(means))) return kDeclined;
    Floats input;
    WICK_TRY(input.open_input(ctx, &x));
    reduce::moments(*axis, input.data(), static_cast<float>(axis->length), means, variances, ctx.workers);
    return Status::kOk;
  }

  Status measure_groups(Context& ctx, const Tensor& x, Index groups) {
    // One group may be cut into any equal parts, and those that are contiguous are the quickest.
    const bool may_recut = groups == 1 && x.stride(0) == x.numel() / x.size(0);
    const View in_order(x.dtype(), x.data(), x.sizes());
    WICK_TRY(measure(ctx, may_recut ? in_order : x));
    const Index members = x.size(1) / groups;
    for (Index first = 0; first < count(); first += members) pool(first, members, 1);
    return Status::kOk;
  }

  // Gives each of `members` channels, `step` apart, the statistics of them all.
  void pool(Index first, Index members, Index step) const {
    double mean = 0;
    double variance = 0;
    const Index end = first + members * step;
    for (Index i = first; i < end; i += step) mean += means[i];
    mean /= static_cast<double>(members);
    for (Index i = first; i < end; i += step) variance += variances[i] + (means[i] - mean) * (means[i] - mean);
    for (Index i = first; i < end; i += step) {
      means[i] = static_cast<float>(mean);
      variances[i] = static_cast<float>(variance / static_cast<double>(members));
    }
  }

  // Replaces the variances with the reciprocals of the standard deviations.
  void invert(double eps) const {
    for (Index i = 0; i < count(); ++i) variances[i] = static_cast<float>(1 / std::sqrt(variances[i] + eps));
  }

  // Copies the inverted statistics of every `step`th channel.
  Status save(Context& ctx, const Dims& shape, Index step, Tensor& saved_mean, Tensor& saved_rstd) const {
    for (const auto& [saved, values] : {std::pair(&saved_mean, means), std::pair(&saved_rstd, variances)}) {
      View picked(kFloat32, values, shape);
      for (int d = 0; d < picked.rank(); ++d) picked.restride(d, picked.size(d), picked.stride(d) * step);
      WICK_TRY(assign(ctx, *saved, picked));
    }
    return Status::kOk;
  }

  // out = (x - mean) * scale * weight + bias, after invert().
  Status apply(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias, Tensor& out) const {
    const Index channels = x.size(1);
    float* weights = nullptr;
    float* biases = nullptr;
    WICK_TRY(per_channel(ctx, weight, 1, weights));
    WICK_TRY(per_channel(ctx, bias, 0, biases));
    for (Index i = 0; i < count(); i += channels) {
      for (Index c = 0; c < channels; ++c) variances[i + c] *= weights[c];
    }

    const View centers = as_tensor(means);
    const View scales = as_tensor(variances);
    const View shifts = as_tensor(biases).narrow(0, 0, 1);
    Builder builder;
    const auto load = [&](int array) { return builder.load(array, moves::Format::kFloat32); };
    const Result given = Term::load(builder, 1, x);
    const Result result = given ? Term{kFloat32, (given->real - load(2)) * load(3) + load(4)}.to(x.dtype()) : given;
    elementwise::Program program;
    if (!result || !result->finish(program)) return kDeclined;
    const Tensor* const inputs[] = {&x, &centers, &scales, &shifts};
    return evaluate(ctx, program, inputs, out);
  }

  float* means = nullptr;
  float* variances = nullptr;

 private:
  Index count() const { return shape_[0] * shape_[1]; }
  View as_tensor(const float* values) const { return {kFloat32, values, shape_}; }

  Status per_channel(Context& ctx, const Tensor* given, float otherwise, float*& values) const {
    WICK_TRY(ctx.scratch(values, shape_[1]));
    if (given != nullptr) return copy_into(ctx, View(kFloat32, values, given->sizes()), *given);
    std::fill_n(values, shape_[1], otherwise);
    return Status::kOk;
  }

  Dims shape_;
};

using Tensors = std::initializer_list<const Tensor*>;

bool is_usual(const Tensor& x, Tensors per_channel, const Tensor& out, const Tensor& saved_mean,
              const Tensor& saved_rstd) {
  const auto is_saved = [&](const Tensor* tensor) { return tensor == &saved_mean || tensor == &saved_rstd; };
  if (x.rank() < 2 || x.numel() == 0 || out.dtype() != x.dtype() || is_saved(&x) || is_saved(&out)) return false;
  const auto suits = [&](const Tensor* values) {
    return values == nullptr || (kSingleFloats.has(values->dtype()) && values != &out && !is_saved(values) &&
                                 ops::same_shape(values->sizes(), x.sizes().subspan(1, 1)));
  };
  return kSingleFloats.has(x.dtype()) && kSingleFloats.has(saved_mean.dtype()) &&
         kSingleFloats.has(saved_rstd.dtype()) && std::all_of(per_channel.begin(), per_channel.end(), suits);
}

Status batch_norm_inference(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias,
                            const Tensor& running_mean, const Tensor& running_var, double /*momentum*/, double eps,
                            Tensor& out, Tensor& saved_mean, Tensor& saved_rstd) {
  if (!is_usual(x, {weight, bias, &running_mean, &running_var}, out, saved_mean, saved_rstd)) return kDeclined;
  // They are empty here, but some exporters plan them with one element for each channel.
  for (Tensor* saved : {&saved_mean, &saved_rstd}) {
    if (saved->accepts(Dims{0})) WICK_TRY(saved->resize(Dims{0}, ctx.error));
  }
  Statistics statistics;
  WICK_TRY(statistics.allocate(ctx, x, 1));
  WICK_TRY(copy_into(ctx, View(kFloat32, statistics.means, running_mean.sizes()), running_mean));
  WICK_TRY(copy_into(ctx, View(kFloat32, statistics.variances, running_var.sizes()), running_var));
  statistics.invert(eps);
  return statistics.apply(ctx, x, weight, bias, out);
}

// This is how instance normalisation arrives.
Status batch_norm_untracked(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias, bool training,
                            double /*momentum*/, double eps, Tensor& out, Tensor& saved_mean, Tensor& saved_rstd) {
  if (!training || !is_usual(x, {weight, bias}, out, saved_mean, saved_rstd)) return kDeclined;
  Statistics statistics;
  WICK_TRY(statistics.measure(ctx, x));
  for (Index channel = 0; channel < x.size(1); ++channel) statistics.pool(channel, x.size(0), x.size(1));
  statistics.invert(eps);
  WICK_TRY(statistics.save(ctx, {x.size(1)}, 1, saved_mean, saved_rstd));
  return statistics.apply(ctx, x, weight, bias, out);
}

Status group_norm(Context& ctx, const Tensor& x, const Tensor* weight, const Tensor* bias, int64_t samples,
                  int64_t channels, int64_t positions, int64_t groups, double eps, Tensor& out, Tensor& saved_mean,
                  Tensor& saved_rstd) {
  if (!is_usual(x, {weight, bias}, out, saved_mean, saved_rstd) || samples != x.size(0) || channels != x.size(1) ||
      positions != x.numel() / (samples * channels) || groups <= 0 || channels % groups != 0) {
    return kDeclined;
  }
  Statistics statistics;
  WICK_TRY(statistics.measure_groups(ctx, x, groups));
  statistics.invert(eps);
  WICK_TRY(statistics.save(ctx, {x.size(0), static_cast<Index>(groups)}, channels / groups, saved_mean, saved_rstd));
  return statistics.apply(ctx, x, weight, bias, out);
}

}  // namespace

void reserve_group_statistics(Needs& needs, const Tensor& x) { Statistics::reserve(needs, x); }

Status group_statistics(Context& ctx, const Tensor& x, int64_t groups, double eps, Tensor& means, Tensor& scales) {
  WICK_CHECK(ctx, x.rank() >= 2 && groups > 0 && x.size(1) % groups == 0, "shape {} does not make {} equal groups",
             x.sizes(), groups);
  Dims shape{x.size(0), x.size(1)};
  while (shape.rank() < x.rank()) shape.push_back(1);
  for (Tensor* result : {&means, &scales}) WICK_TRY(result->resize(shape, ctx.error));
  if (x.numel() == 0) return Status::kOk;
  Statistics statistics;
  WICK_TRY(statistics.measure_groups(ctx, x, groups));
  statistics.invert(eps);
  return statistics.save(ctx, shape, 1, means, scales);
}

WICK_PORTABLE_RECORD(batch_norm_inference);
WICK_TUNED_OP(tuned_batch_norm_inference, "aten::_native_batch_norm_legit_no_training.out", wickop_batch_norm_inference,
              batch_norm_inference, Statistics::reserve);
WICK_PORTABLE_RECORD(batch_norm_untracked);
WICK_TUNED_OP(tuned_batch_norm_untracked, "aten::_native_batch_norm_legit.no_stats_out", wickop_batch_norm_untracked,
              batch_norm_untracked, Statistics::reserve);
WICK_PORTABLE_RECORD(group_norm);
WICK_TUNED_OP(tuned_group_norm, "aten::native_group_norm.out", wickop_group_norm, group_norm, Statistics::reserve);

}  // namespace wick::tuned
