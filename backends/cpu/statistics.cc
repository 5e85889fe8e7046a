// Norms, and the softmax that zeroes hidden rows.
#include <algorithm>

#include "backends/cpu/channels_last.h"
#include "backends/cpu/lowering.h"
#include "kernels/reduce/reduce.h"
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
    const double count = norm.correction ? std::max(static_cast<double>(length) - *norm.correction, 0.) : 1;
    reduce::normalize({.rows = out.numel() / length,
                       .length = length,
                       .centered = norm.centered,
                       .divisor = static_cast<float>(count / norm.share),
                       .epsilon = static_cast<float>(norm.eps),
                       .offset = static_cast<float>(norm.offset),
                       .floor = static_cast<float>(norm.floor),
                       .gain = static_cast<float>(norm.gain),
                       .x = source->data<float>(),
                       .residual = addend != nullptr ? addend->data<float>() : nullptr,
                       .weight = frame.floats(norm.weight),
                       .bias = frame.floats(norm.bias),
                       .sum = sum.data<float>(),
                       .out = out.data<float>()},
                      ctx.workers);
    return Status::kOk;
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

}  // namespace

void lower_statistics(Graph& graph, Node* node, Positions& positions) {
  if (const auto* norm = node->as<Norm>()) lower_norm(graph, node, *norm, positions);
  if (const auto* norm = node->as<GroupNorm>()) lower_group_norm(graph, node, *norm);
  if (const auto* softmax = node->as<Softmax>(); softmax != nullptr && softmax->zero_if_all_masked)
    lower(graph, node, SafeSoftmax{softmax->x});
}

}  // namespace wick::cpu
