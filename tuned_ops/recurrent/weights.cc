#include "tuned_ops/recurrent/weights.h"

#include <algorithm>
#include <array>

#include "tuned_ops/support/fallback.h"

namespace wick::tuned {
namespace {

using ops::kLinearRoles;
using ops::Layer;
using ops::LayerSizes;

// What some panels were packed from.
struct Origin {
  bool operator==(const Origin&) const = default;

  const void* weight;
  Index depth;
  Index columns;
};
using Origins = std::array<Origin, Layer::kMaxDirections * kLinearRoles>;

bool reads_in_place(const LayerSizes& sizes) { return sizes.rows <= kFewRows && sizes.dtype == ScalarType::kFloat32; }

int64_t biases_length(const LayerSizes& sizes) { return sizes.directions * (int64_t{2} * sizes.gates + sizes.outputs); }

int64_t widened_length(const LayerSizes& sizes) { return int64_t{panel_width()} * sizes.depth(); }

int64_t panels_length(const LayerSizes& sizes) {
  const auto panels = [](Index depth, Index columns) {
    const double floats = static_cast<double>(depth) * static_cast<double>(round_up(columns, panel_width()));
    return static_cast<int64_t>(std::min(floats, double{Needs::kTooMuch}));
  };
  const int64_t projection = sizes.projects ? panels(sizes.units, sizes.outputs) : 0;
  return sizes.directions * (panels(sizes.features, sizes.gates) + panels(sizes.outputs, sizes.gates) + projection);
}

// A panel at a time passes through `widened`, whatever its dtype and strides.
void pack_weight(Workers workers, const Tensor& weight, PerWorker<float> widened, float* panels) {
  const Index width = panel_width();
  const Index depth = weight.size(1);
  workers.for_ranges(divide_up(weight.size(0), width), width * depth, [&](Index begin, Index end, int worker) {
    for (Index first = begin * width; first < end * width; first += width) {
      const Index count = std::min(width, weight.size(0) - first);
      for (Index i = 0; i < count; ++i) {
        ops::convert(widened[worker] + i * depth, ops::lane_of(weight, 1, (first + i) * weight.stride(0)), depth);
      }
      pack_panels({widened[worker], 1, depth}, depth, count, panels + first * depth);
    }
  });
}

template <class Body>
void for_each_linear(const Layer& layer, ReadyLinears& ready, const Body& body) {
  for (Index direction = 0; direction < layer.sizes.directions; ++direction) {
    for (int role = 0; role < kLinearRoles; ++role) {
      if (layer.linears[direction][role].weight != nullptr)
        body(layer.linears[direction][role], ready[direction][role]);
    }
  }
}

Status use_panels(Context& ctx, const Layer& layer, ReadyLinears& ready) {
  Origins* packed = nullptr;
  float* panels = nullptr;
  PerWorker<float> widened;
  WICK_TRY(ctx.kept(packed, 1));
  WICK_TRY(ctx.kept(panels, panels_length(layer.sizes)));
  WICK_TRY(ctx.scratch_per_worker(widened, widened_length(layer.sizes)));

  Origins wanted{};
  size_t count = 0;
  bool constant = true;
  for_each_linear(layer, ready, [&](const ops::Linear& given, const ReadyLinear& linear) {
    wanted[count++] = {given.weight->data(), linear.depth, linear.columns};
    constant = constant && !given.weight->is_writable();
  });
  const bool current = constant && *packed == wanted;
  for_each_linear(layer, ready, [&](const ops::Linear& given, ReadyLinear& linear) {
    if (!current) pack_weight(ctx.workers, *given.weight, widened, panels);
    linear.panels = panels;
    panels += packed_floats(linear.depth, linear.columns);
  });
  *packed = constant ? wanted : Origins{};
  return Status::kOk;
}

}  // namespace

Status ready_weights(Context& ctx, const Layer& layer, ReadyLinears& ready) {
  float* biases = nullptr;
  WICK_TRY(ctx.scratch(biases, biases_length(layer.sizes)));
  bool row_major = true;
  for_each_linear(layer, ready, [&](const ops::Linear& given, ReadyLinear& linear) {
    linear = {given.weight->size(1), given.weight->size(0), nullptr, given.weight->data<float>(), biases};
    if (given.bias != nullptr) {
      ops::convert(biases, ops::lane_of(*given.bias, 0), linear.columns);
    } else {
      std::fill_n(biases, linear.columns, 0.F);
    }
    biases += linear.columns;
    row_major = row_major && given.weight->is_row_major();
  });
  if (reads_in_place(layer.sizes)) return row_major ? Status::kOk : kDeclined;
  return use_panels(ctx, layer, ready);
}

void reserve_weights(Needs& needs, const LayerSizes& sizes) {
  needs.scratch<float>(biases_length(sizes));
  if (reads_in_place(sizes)) return;
  needs.kept<Origins>(1);
  needs.kept<float>(panels_length(sizes));
  needs.scratch_per_worker<float>(widened_length(sizes));
}

}  // namespace wick::tuned
