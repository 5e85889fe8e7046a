// A linear layer with all that follows it element by element.
#include "backends/cpu/ending.h"
#include "backends/cpu/lowering.h"
#include "optimizer/fuse/weights.h"
#include "portable_ops/shape/views.h"
#include "portable_ops/support/copy.h"
#include "tuned_ops/matrix/operands.h"

namespace wick::cpu {
namespace {

using tuned::size_from_end;

enum class WeightFormat : uint8_t {
  kMatrix,  // [depth, columns] with any strides, in float32 or in 16 bits.
  kTransposed,
  kPanels,  // From pack_panels.
};

// Empty if the epilogue cannot express how `addend` broadcasts to `out`.
Matrix as_addend(const Tensor& addend, const Tensor& out, Index columns) {
  if (addend.numel() == out.numel() && addend.is_row_major()) return {addend.data<float>(), columns};
  const bool one_row = addend.numel() == size_from_end(addend, 1) && size_from_end(out, 1) == columns;
  return one_row ? tuned::broadcast_matrix(addend) : Matrix();
}

// A residual that broadcasts in another way, and what comes after it.
void add_to(Context& ctx, Tensor& out, const Tensor& addend, const Ending& ending) {
  ops::loop_over(out.sizes(), {&out, &addend}).run(ctx.workers, 1, [&](const Run& run) {
    for (Index i = 0; i < run.count; ++i)
      run.at<float>(0, i) = std::min(std::max(run.at<float>(0, i) + run.at<float>(1, i), ending.low), ending.high);
  });
}

struct FusedLinear {
  void reserve(Needs& needs, const Frame& /*frame*/) const { tuned::reserve_product(needs, depth, columns); }

  void read_weight(const Tensor& stored, Gemm& product) const {
    if (format == WeightFormat::kPanels) {
      product.packed_b = stored.data<float>();
      return;
    }
    const Matrix matrix = tuned::matrix_of(stored);
    const Matrix b = format == WeightFormat::kTransposed ? matrix.transposed() : matrix;
    if (stored.dtype() == ScalarType::kFloat32) {
      product.b = b;
    } else {
      product.half_b = {{stored.data<uint16_t>(), b.row_stride, b.column_stride},
                        stored.dtype() == ScalarType::kBFloat16};
    }
  }

  Status run(Context& ctx, const Frame& frame) const {
    const Tensor& rows = frame[x];
    WICK_CHECK(ctx, rows.sizes().back() == depth, "inner sizes differ: {} and {}", rows.sizes(),
               ops::Dims{depth, columns});
    Gemm product{.rows = rows.numel() / depth, .columns = columns, .depth = depth, .c_stride = columns};
    product.a = rows.rank() == 2 ? tuned::matrix_of(rows) : Matrix{rows.data<float>(), depth};
    read_weight(frame[weight], product);

    Tensor& out = frame.out();
    View result(ScalarType::kFloat32, nullptr, ops::Dims(rows.sizes().first(rows.rank() - 1)).push_back(columns));
    if (!shape.empty()) WICK_TRY(ops::reshape_view(ctx, result, frame.integers(shape)));
    WICK_TRY(out.resize(result.sizes(), ctx.error));
    product.c = out.data<float>();
    product.epilogue = epilogue_of(ending, frame);
    if (const Tensor* row = frame.optional(bias)) product.epilogue.bias = tuned::broadcast_matrix(*row);
    const Tensor* addend = frame.optional(ending.residual);
    if (addend != nullptr) {
      WICK_TRY(ops::check_broadcasts_to(ctx, addend->sizes(), out.sizes()));
      product.epilogue.residual = as_addend(*addend, out, columns);
    }
    const bool adds_later = addend != nullptr && product.epilogue.residual.data == nullptr;
    if (adds_later) product.epilogue.high = -(product.epilogue.low = -INFINITY);
    WICK_TRY(tuned::multiply_all(ctx, product, 1, [](Index, Gemm&) {}));
    if (adds_later) add_to(ctx, out, *addend, ending);
    return Status::kOk;
  }

  void run_lines(const Lines& lines) const {
    Gemm product{.rows = lines.count,
                 .columns = columns,
                 .depth = depth,
                 .a = {lines.floats(x), depth},
                 .packed_b = lines.floats(weight),
                 .c = lines.results[0],
                 .c_stride = columns,
                 .epilogue = epilogue_of(ending, lines, columns)};
    product.epilogue.bias = {lines.floats(bias), 0};
    gemm(product, nullptr);
  }

  Input x, weight, bias;
  WeightFormat format;
  Index depth, columns;
  Inputs shape;  // In which the product meets the residual. If empty, that of `x` with `columns`.
  Ending ending;
  WICK_OPERATOR("wick::linear", x, weight, bias, shape, ending)
};

// A few rows read the weights best as they are in the file.
bool is_worth_packing(const FusedLinear& linear) {
  constexpr Index kFewWeights = 16 * 1024;
  const bool little_padding = packed_floats(1, linear.columns) <= linear.columns + linear.columns / 8 ||
                              (linear.columns >= panel_width() / 2 && linear.weight->numel() <= kFewWeights);
  return linear.weight->is_float() && linear.x->numel() / linear.depth > kFewRows && little_padding;
}

void pack(Graph& graph, FusedLinear& linear) {
  const View view = linear.weight->view();
  const Matrix stored{view.data<float>(), view.stride(0), view.stride(1)};
  const bool transposed = std::exchange(linear.format, WeightFormat::kPanels) == WeightFormat::kTransposed;
  linear.weight = graph.packed(*linear.weight, transposed ? "panels of the transpose" : "panels", ScalarType::kFloat32,
                               {packed_floats(linear.depth, linear.columns)}, [&](std::byte* bytes) {
                                 pack_panels(graph.workers(), transposed ? stored.transposed() : stored, linear.depth,
                                             linear.columns, reinterpret_cast<float*>(bytes));
                               });
}

}  // namespace

std::optional<Stage> stage_of_linear(const Node& node) {
  const auto* linear = bound_as<FusedLinear>(node);
  if (linear == nullptr || linear->format != WeightFormat::kPanels || !node.inputs[0]->is_row_major() ||
      (linear->bias.slot >= 0 && node.inputs[linear->bias.slot]->numel() != linear->columns)) {
    return std::nullopt;
  }
  std::optional<Stage> stage = fused_stage<FusedLinear>(node, linear->columns, static_cast<double>(linear->depth));
  if (!stage) return stage;
  stage->read_lines(linear->x, linear->depth);
  stage->read_lines(linear->ending.residual, linear->columns);
  return stage;
}

Node* lower_linear(Graph& graph, Node* node, bool may_pack) {
  const Linear& linear = *node->as<Linear>();
  if (node->call.exists() && !(linear.weight->is_float() && is_fusable(linear, *node->out()))) return node;
  FusedLinear fused{.x = linear.x,
                    .weight = linear.weight,
                    .bias = linear.bias,
                    .format = linear.outputs_first ? WeightFormat::kTransposed : WeightFormat::kMatrix,
                    .depth = linear.inputs(),
                    .columns = linear.outputs()};
  Tail tail(node);
  fused.shape = tail.take_reshapes();
  if (fused.bias == nullptr) {
    fused.bias = tail.take_addend([&](const Operand& addend, const Operand& result) {
      return is_bias(addend, fused.columns) && result.extent(-1).is(fused.columns);
    });
  }
  // Where a reshape has changed the rows, no dimension is the channels.
  const int channels = tail.last()->out()->extent(-1).is(fused.columns) ? -1 : -kMaxRank - 1;
  fused.ending = tail.take_ending(channels, [](const Operand& addend, const Operand& result) {
    return addend.numel() == result.numel() && addend.is_row_major();
  });

  const bool packs = may_pack && is_worth_packing(fused) && graph.materialize(fused.weight) != nullptr;
  if (packs) pack(graph, fused);
  report_engine(graph, *node, packs ? "cpu, packed" : "cpu");
  return lower(graph, tail.last(), std::move(fused));
}

}  // namespace wick::cpu
