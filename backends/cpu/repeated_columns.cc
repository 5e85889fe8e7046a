// A batch of products whose constant matrices draw on a few columns, as in attention with relative positions. Each row
// is multiplied by those few, and the results are copied to their places.
#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_map>

#include "backends/cpu/fused.h"
#include "backends/cpu/lowering.h"
#include "kernels/gemm/gemm.h"
#include "optimizer/fuse/weights.h"

namespace wick::cpu {
namespace {

// Smaller matrices stay in the cache as they are.
constexpr Index kFewestElements = 1 << 16;

struct RepeatedColumns {
  void reserve(Needs& needs, const Frame& frame) const { needs.scratch_per_worker<float>(frame[a].size(1) * distinct); }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& left = frame[a];
    const Tensor& places = frame[choices];
    const Index rows = left.size(1);
    const Index columns = places.size(1);
    WICK_CHECK(ctx, left.size(0) == places.size(0) && left.size(2) == depth, "inner or batch sizes differ: {} and {}",
               left.sizes(), ops::Dims{places.size(0), depth, columns});
    WICK_TRY(frame.out().resize(ops::Dims{left.size(0), rows, columns}, ctx.error));
    PerWorker<float> sums;
    WICK_TRY(ctx.scratch_per_worker(sums, rows * distinct));
    const Index cost = std::min(rows * distinct, Workers::kMinTaskCost) * (depth / 8 + 1);
    ctx.workers.for_ranges(left.size(0), cost, [&](Index begin, Index end, int worker) {
      for (Index matrix = begin; matrix < end; ++matrix) {
        gemm({.rows = rows,
              .columns = distinct,
              .depth = depth,
              .a = {left.data<float>() + matrix * left.stride(0), left.stride(1), left.stride(2)},
              .packed_b = frame.floats(panels),
              .c = sums[worker],
              .c_stride = distinct},
             nullptr);
        const int32_t* chosen = places.data<int32_t>() + matrix * columns;
        float* out = frame.out().data<float>() + matrix * rows * columns;
        for (Index row = 0; row < rows; ++row) {
          for (Index column = 0; column < columns; ++column) *out++ = sums[worker][row * distinct + chosen[column]];
        }
      }
    });
    return Status::kOk;
  }

  Input a, panels;
  Input choices;  // For each matrix and column, which of the distinct ones it is.
  Index depth, distinct;
  WICK_OPERATOR("wick::repeated_columns", a, panels, choices)
};

struct Columns {
  std::vector<float> distinct;  // One after the other.
  std::vector<int32_t> choices;
};

// Empty if there are more than `most`.
std::optional<Columns> distinct_columns(const View& matrices, Index most) {
  const Index depth = matrices.size(1);
  Columns found;
  found.distinct.reserve((most + 1) * depth);  // So that the keys stay valid.
  std::unordered_map<std::string_view, int32_t> known;
  for (Index matrix = 0; matrix < matrices.size(0); ++matrix) {
    for (Index column = 0; column < matrices.size(2); ++column) {
      const float* first = matrices.data<float>() + matrix * matrices.stride(0) + column * matrices.stride(2);
      found.distinct.resize((known.size() + 1) * depth);
      float* next = found.distinct.data() + known.size() * depth;
      for (Index k = 0; k < depth; ++k) next[k] = first[k * matrices.stride(1)];
      const std::string_view bytes(reinterpret_cast<const char*>(next), depth * sizeof(float));
      found.choices.push_back(known.try_emplace(bytes, known.size()).first->second);
      if (std::ssize(known) > most) return std::nullopt;
    }
  }
  found.distinct.resize(known.size() * depth);
  return found;
}

}  // namespace

void lower_repeated_columns(Graph& graph, Node* node) {
  const auto* product = node->as<Product>();
  if (product == nullptr || product->addend != nullptr || product->scale != 1 || product->b->rank() != 3 ||
      !are_floats({product->a, product->b, node->out()}) || !node->out()->is_row_major() ||
      product->b->numel() < kFewestElements || product->b->bound(0) == 1 || graph.materialize(product->b) == nullptr) {
    return;
  }
  // Two sequences of one length have twice as many distances. Reading the matrices would cost more than those.
  const Operand& b = *product->b;
  const std::optional<Columns> columns =
      distinct_columns(b.view(), (product->a->bound(1) <= kFewRows ? 2 : 1) * b.bound(2));
  if (!columns) return;
  RepeatedColumns fused{.a = product->a, .depth = b.bound(1), .distinct = std::ssize(columns->distinct) / b.bound(1)};
  fused.panels = graph.constant(ScalarType::kFloat32, {packed_floats(fused.depth, fused.distinct)}, [&](std::byte* to) {
    pack_panels({columns->distinct.data(), 1, fused.depth}, fused.depth, fused.distinct, reinterpret_cast<float*>(to));
  });
  fused.choices = graph.constant(ScalarType::kInt32, {b.bound(0), b.bound(2)}, [&](std::byte* to) {
    std::memcpy(to, columns->choices.data(), columns->choices.size() * sizeof(int32_t));
  });
  report_engine(graph, *node, "cpu, repeated columns");
  lower(graph, node, fused);
}

}  // namespace wick::cpu
