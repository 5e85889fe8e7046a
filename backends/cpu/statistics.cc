// Norms, means of pixels, and the softmax that zeroes hidden rows.
#include <algorithm>

#include "backends/cpu/channels_last.h"
#include "backends/cpu/lowering.h"
#include "kernels/reduce/reduce.h"
#include "optimizer/fuse/weights.h"
#include "optimizer/raise/writer.h"
#include "tuned_ops/elementwise/evaluate.h"
#include "tuned_ops/reduce/channel_norms.h"

namespace wick::cpu {
namespace {

// Equal bounds do not promise equal shapes, so the two may have to be broadcast.
Status add_broadcast(Context& ctx, const Tensor& a, const Tensor& b, Tensor& sum) {
  elementwise::Builder builder;
  elementwise::Program program;
  builder.finish(moves::Format::kFloat32,
                 builder.load(1, moves::Format::kFloat32) + builder.load(2, moves::Format::kFloat32), std::nullopt,
                 program);
  const Tensor* const inputs[] = {&a, &b};
  return tuned::evaluate(ctx, program, inputs, sum);
}

// Of x + residual, which it leaves in a second output if that is needed. All tensors are row-major.
struct FusedNorm {
  Status run(Context& ctx, const Frame& frame) const {
    Tensor& out = frame.out();
    Tensor& sum = frame.out(keeps_sum ? 1 : 0);
    const Tensor* source = &frame[norm.x];
    const Tensor* addend = frame.optional(residual);
    if (addend != nullptr && !ops::same_shape(source->sizes(), addend->sizes())) {
      WICK_TRY(add_broadcast(ctx, *source, *std::exchange(addend, nullptr), sum));
      source = &sum;
    }
    for (Tensor* result : {&sum, &out}) WICK_TRY(result->resize(ops::Dims(source->sizes()), ctx.error));
    const Index length = out.sizes().back();
    for (const Tensor* parameter : {frame.optional(norm.weight), frame.optional(norm.bias)}) {
      WICK_CHECK(ctx, parameter == nullptr || parameter->numel() == length,
                 "rows of {} cannot be scaled or shifted by a tensor of shape {}", length, parameter->sizes());
    }
    if (out.numel() == 0) return Status::kOk;
    normalize(ctx.workers, {.rows = out.numel() / length,
                            .length = length,
                            .x = source->data<float>(),
                            .residual = addend != nullptr ? addend->data<float>() : nullptr,
                            .weight = frame.floats(norm.weight),
                            .bias = frame.floats(norm.bias),
                            .sum = sum.data<float>(),
                            .out = out.data<float>()});
    return Status::kOk;
  }

  void run_lines(const Lines& lines) const {
    normalize({}, {.rows = lines.count,
                   .length = lines.stage.line_floats,
                   .x = lines.floats(norm.x),
                   .residual = lines.floats(residual),
                   .weight = lines.floats(norm.weight),
                   .bias = lines.floats(norm.bias),
                   .sum = lines.results[keeps_sum ? 1 : 0],
                   .out = lines.results[0]});
  }

  // `call` has its sizes and addresses.
  void normalize(Workers workers, reduce::Norm call) const {
    const double count = norm.correction ? std::max(static_cast<double>(call.length) - *norm.correction, 0.) : 1;
    call.centered = norm.centered;
    call.divisor = static_cast<float>(count / norm.share);
    call.epsilon = static_cast<float>(norm.eps);
    call.offset = static_cast<float>(norm.offset);
    call.floor = static_cast<float>(norm.floor);
    call.gain = static_cast<float>(norm.gain);
    reduce::normalize(call, workers);
  }

  Norm norm;
  Input residual;
  bool keeps_sum = false;
  WICK_OPERATOR("wick::norm", norm, residual)
};

// The mean and the reciprocal of the standard deviation of each channel's group, shaped to broadcast to `x`.
struct GroupStatistics {
  void reserve(Needs& needs, const Frame& frame) const { tuned::reserve_group_statistics(needs, frame[x]); }
  Status run(Context& ctx, const Frame& frame) const {
    return tuned::group_statistics(ctx, frame[x], groups.value_or(std::max<Index>(frame[x].size(1), 1)), eps,
                                   frame.out(0), frame.out(1));
  }

  Input x;
  std::optional<int64_t> groups;
  double eps;
  WICK_OPERATOR("wick::group_statistics", x)
};

// The mean of each row of static images whose channels are last.
struct RowMeans {
  Status run(Context& ctx, const Frame& frame) const {
    average(ctx.workers, frame.out().numel() / channels, frame.floats(x), frame.out().data<float>());
    return Status::kOk;
  }
  void run_lines(const Lines& lines) const { average({}, lines.count, lines.floats(x), lines.results[0]); }
  void average(Workers workers, Index rows, const float* pixels, float* means) const {
    reduce::sum({rows, width, channels}, pixels, static_cast<float>(width), means, workers);
  }

  Input x;
  Index width, channels;
  WICK_OPERATOR("wick::row_means", x)
};

struct SafeSoftmax {
  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& rows = frame[x];
    WICK_TRY(frame.out().resize(rows.sizes(), ctx.error));
    if (rows.numel() == 0) return Status::kOk;
    reduce::softmax({rows.numel() / rows.sizes().back(), rows.sizes().back(), 1}, reduce::Softmax::kSafe,
                    rows.data<float>(), frame.out().data<float>(), ctx.workers);
    return Status::kOk;
  }

  Input x;
  WICK_OPERATOR("wick::safe_softmax", x)
};

void lower_norm(Graph& graph, Node* node, const Norm& norm, Positions& positions) {
  Operand* x = norm.x;
  Operand* out = node->out();
  if (!x->is_row_major() || !out->is_row_major()) return;
  const size_t position = positions[node];
  const bool is_read_once = norm.weight != x && norm.bias != x;
  const Map* sum = map_of(x, Function::kAdd);
  const auto is_like_x = [&](const Operand* term) { return term->is_dense(x->dtype) && same_bounds(*term, *x); };
  const auto can_wait = [&](const Node* user) { return positions[user] >= position; };
  FusedNorm fused{norm};
  std::vector<Operand*> outputs = {out};
  if (sum != nullptr && is_read_once && is_like_x(sum->a) && is_like_x(sum->b) &&
      std::all_of(x->users.begin(), x->users.end(), can_wait)) {
    fused.norm.x = sum->a;
    fused.residual = sum->b;
    fused.keeps_sum = x->sole_user() != node;
    if (fused.keeps_sum) outputs.push_back(x);
  }
  Node* producer = x->producer;
  Node* call = insert_fused(graph, node, fused, outputs);
  positions[call] = position;
  if (fused.residual == nullptr && is_read_once) call->may_overwrite = x;
  graph.erase_if_unused(node);
  if (fused.keeps_sum) graph.erase_if_unused(producer);
}

void lower_group_norm(Graph& graph, Node* node, const GroupNorm& norm) {
  if (!norm.x->is_row_major() && !(is_channels_last(*norm.x) && has_enough_channels(*norm.x))) return;
  Extents shape(norm.x->rank(), Extent::fixed(1));
  std::copy_n(norm.x->shape.begin(), 2, shape.begin());
  Operand* means = graph.tensor_of(ScalarType::kFloat32, shape, norm.x->dynamic);
  Operand* scales = graph.tensor_like(*means);
  insert_fused(graph, node, GroupStatistics{norm.x, norm.groups, norm.eps}, {means, scales});

  const Writer writer(graph, node);
  Sizes column(norm.x->rank() - 1, 1);
  column[0] = norm.x->bound(1);
  if (norm.weight != nullptr) scales = writer.map(Function::kMultiply, scales, writer.reshape(norm.weight, column));
  Operand* scaled = writer.map(Function::kMultiply, writer.map(Function::kSubtract, norm.x, means), scales,
                               norm.bias == nullptr ? node->out() : nullptr);
  if (norm.bias != nullptr) writer.map(Function::kAdd, scaled, writer.reshape(norm.bias, column), node->out());
  graph.erase_if_unused(node);
}

// Threads would share a mean of all pixels by its channels, and so each read what the others have written. By rows,
// each reads its own.
void lower_mean(Graph& graph, Node* node, const Reduce& mean) {
  constexpr Index kFewestRows = 12;
  Operand* x = mean.x;
  if (mean.type != Reduce::kMean || x->rank() != 4 || mean.dims != Ints{2, 3} || x->dynamic || x->numel() == 0 ||
      !are_floats({x, node->out()}) || !is_channels_last(*x) || !has_enough_channels(*x) ||
      std::min(x->bound(2), x->bound(3)) < kFewestRows) {
    return;
  }
  Operand* rows = graph.tensor_like(*x);
  rows->shape[3] = Extent::fixed(1);
  insert_fused(graph, node, RowMeans{x, x->bound(3), x->bound(1)}, {rows});
  Writer(graph, node).repeat(*node, rows, node->out());
  graph.erase_if_unused(node);
}

}  // namespace

std::optional<Stage> stage_of_statistics(const Node& node) {
  // For each element of the input, in multiply-adds.
  constexpr double kMeanCost = 4;
  constexpr double kNormCost = 24;
  std::optional<Stage> stage;
  if (const auto* means = bound_as<RowMeans>(node)) {
    stage = fused_stage<RowMeans>(node, means->channels, kMeanCost * static_cast<double>(means->width));
    if (stage) stage->read_lines(means->x, means->width * means->channels);
  } else if (const auto* fused = bound_as<FusedNorm>(node)) {
    const Index length = node.out()->bound(-1);
    stage = fused_stage<FusedNorm>(node, length, kNormCost);
    if (!stage) return stage;
    for (const Input& rows : {fused->norm.x, fused->residual}) stage->read_lines(rows, length);
  }
  return stage;
}

void lower_statistics(Graph& graph, Node* node, Positions& positions) {
  if (const auto* norm = node->as<Norm>()) lower_norm(graph, node, *norm, positions);
  if (const auto* norm = node->as<GroupNorm>()) lower_group_norm(graph, node, *norm);
  if (const auto* mean = node->as<Reduce>()) lower_mean(graph, node, *mean);
  if (const auto* softmax = node->as<Softmax>(); softmax != nullptr && softmax->zero_if_all_masked)
    lower(graph, node, SafeSoftmax{softmax->x});
}

}  // namespace wick::cpu
