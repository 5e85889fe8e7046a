// Padding with a constant, with a reflection or with the edge. Paddings come in pairs, from the last dimension
// backwards, and negative ones crop.
#include <algorithm>
#include <utility>

#include "portable_ops/support/copy.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

enum Part : uint8_t { kBefore, kInside, kAfter };
enum class Edge : uint8_t { kReflect, kReplicate };

// One dimension of a result, in the input's positions: those below 0, the input's own, and those beyond them.
class PaddedDimension {
 public:
  PaddedDimension(IntList padding, const Tensor& input, int dim) : dim_(dim) {
    const Index pair = input.rank() - 1 - dim;
    bounds_[0] = -padding[2 * pair];
    bounds_[3] = input.size(dim) + padding[2 * pair + 1];
    bounds_[1] = std::clamp<int64_t>(0, bounds_[0], bounds_[3]);
    bounds_[2] = std::clamp<int64_t>(input.size(dim), bounds_[0], bounds_[3]);
  }

  Index start(Part part) const { return static_cast<Index>(bounds_[part]); }
  Index length(Part part) const { return static_cast<Index>(bounds_[part + 1] - bounds_[part]); }
  View part_of(const View& result, Part part) const {
    return View(result).narrow(dim_, static_cast<Index>(bounds_[part] - bounds_[0]), length(part));
  }

 private:
  int dim_;
  int64_t bounds_[4];
};

Status resize_padded(Context& ctx, const Tensor& input, IntList padding, Tensor& out) {
  WICK_CHECK(ctx, padding.size() % 2 == 0 && padding.size() / 2 <= input.rank(), "padding {} does not suit shape {}",
             padding, input.sizes());
  Dims shape;
  for (int d = 0; d < input.rank(); ++d) {
    int64_t size = input.size(d);
    for (Index at = 2 * Index{input.rank() - 1 - d}, side = 0; side < 2 && at < padding.size(); ++side, ++at) {
      WICK_CHECK(ctx, std::in_range<int32_t>(padding[at]), "padding {} is too large", padding);
      size += padding[at];
    }
    WICK_CHECK(ctx, size >= 0, "padding {} crops more than there is of {}", padding, input.sizes());
    shape.push_back(size);
  }
  return out.resize(shape, ctx.error);
}

// Pads the dimensions from `dim` on, as three copies for each.
Status copy_with_edges(Context& ctx, const View& to, const View& from, IntList padding, int dim, Edge edge) {
  if (dim == from.rank()) return copy_into(ctx, to, from);
  const PaddedDimension padded(padding, from, dim);
  for (const Part part : {kBefore, kInside, kAfter}) {
    if (padded.length(part) == 0) continue;
    const Index nearest = std::clamp<Index>(padded.start(part), 0, from.size(dim) - 1);
    const Index step = part == kInside ? 1 : edge == Edge::kReflect ? -1 : 0;
    const Index start = nearest + step * (padded.start(part) - nearest);
    WICK_TRY(copy_with_edges(ctx, padded.part_of(to, part), View(from).narrow(dim, start, padded.length(part), step),
                             padding, dim + 1, edge));
  }
  return Status::kOk;
}

Status pad_with_edges(Context& ctx, const View& input, IntList padding, int dimensions, Edge edge, Tensor& out) {
  const int first = input.rank() - dimensions;
  WICK_CHECK(ctx, padding.size() == Index{2} * dimensions && (first == 1 || first == 2),
             "padding {} and shape {} do not suit padding in {} dimensions", padding, input.sizes(), dimensions);
  for (int at = 0; at < padding.size(); ++at) {
    const int dim = input.rank() - 1 - at / 2;
    WICK_CHECK(ctx, input.size(dim) > 0 && (edge == Edge::kReplicate || padding[at] < input.size(dim)),
               "dimension {} of {} is too small for a padding of {}", dim, input.sizes(), padding[at]);
  }
  WICK_TRY(resize_padded(ctx, input, padding, out));
  return copy_with_edges(ctx, View(out), input, padding, first, edge);
}

template <Edge kEdge, int kDimensions>
Status edge_pad(Context& ctx, const Tensor& self, IntList padding, Tensor& out) {
  return pad_with_edges(ctx, View(self), padding, kDimensions, kEdge, out);
}

}  // namespace

WICK_OP_AS(reflection_pad1d, "aten::reflection_pad1d.out", edge_pad<Edge::kReflect, 1>);
WICK_OP_AS(reflection_pad2d, "aten::reflection_pad2d.out", edge_pad<Edge::kReflect, 2>);
WICK_OP_AS(reflection_pad3d, "aten::reflection_pad3d.out", edge_pad<Edge::kReflect, 3>);
WICK_OP_AS(replication_pad1d, "aten::replication_pad1d.out", edge_pad<Edge::kReplicate, 1>);
WICK_OP_AS(replication_pad2d, "aten::replication_pad2d.out", edge_pad<Edge::kReplicate, 2>);
WICK_OP_AS(replication_pad3d, "aten::replication_pad3d.out", edge_pad<Edge::kReplicate, 3>);

Status constant_pad_nd(Context& ctx, const Tensor& self, IntList padding, Scalar value, Tensor& out) {
  View from(self);
  WICK_TRY(resize_padded(ctx, from, padding, out));
  View to(out);
  for (auto dim = static_cast<int>(from.rank() - padding.size() / 2); dim < from.rank(); ++dim) {
    const PaddedDimension padded(padding, from, dim);
    for (const Part part : {kBefore, kAfter}) {
      if (padded.length(part) > 0) WICK_TRY(fill(ctx, padded.part_of(to, part), value));
    }
    to = padded.part_of(to, kInside);
    from.narrow(dim, padded.start(kInside), padded.length(kInside));
  }
  return copy_into(ctx, to, from);
}
WICK_OP(constant_pad_nd, "aten::constant_pad_nd.out");

}  // namespace wick::ops
