#include "backends/xnnpack/runner.h"

#include <algorithm>
#include <functional>
#include <new>

#include "backends/xnnpack/lower.h"
#include "backends/xnnpack/shapes.h"
#include "kernels/moves/moves.h"
#include "runtime/host/out_of_memory.h"

namespace wick::xnnpack {
namespace {

// XNNPACK's private flag that turns its graph rewrites off. Fusing a clamp overwrites a convolution's padding there.
constexpr uint32_t kNoOperatorFusion = 0x80000000;

// They need AVX2, or the half-precision arithmetic of Armv8.2.
bool has_float16_kernels() {
  static const bool has = [] {
    xnn_operator_t probe = nullptr;
    const xnn_status status = xnn_create_softmax_nc_f16(0, &probe);
    if (status == xnn_status_out_of_memory) throw std::bad_alloc();
    if (status == xnn_status_success) xnn_delete_operator(probe);
    return status == xnn_status_success;
  }();
  return has;
}

moves::Format format_of_halves(const Tensor& tensor) {
  return tensor.dtype() == ScalarType::kFloat16 ? moves::Format::kFloat16 : moves::Format::kBFloat16;
}

// Constants have no margin, but reading past their end is harmless within the page that holds their last byte.
bool can_be_overread(const Tensor& tensor) {
  constexpr uintptr_t kSmallestPage = 4096;
  const uintptr_t last = reinterpret_cast<uintptr_t>(tensor.data()) + tensor.nbytes() - 1;
  return tensor.is_writable() || last % kSmallestPage + kSpareBytes < kSmallestPage;
}

// Null if the tensor is row-major. The exporter takes it for that also if its dim order only moves dimensions of
// size 1.
const uint8_t* order_of(const Tensor& tensor) {
  const TensorLayout layout = tensor.layout();
  if (layout.dim_order.data() == nullptr || std::is_sorted(layout.dim_order.begin(), layout.dim_order.end()))
    return nullptr;
  return View(layout, nullptr).is_row_major() ? nullptr : layout.dim_order.data();
}

int dim_at(const uint8_t* order, int place) { return order == nullptr ? place : order[place]; }

Status check_argument(const Arguments& arguments, const Port& port, size_t rank, Diagnostic& error) {
  WICK_REQUIRE(error, port.position < static_cast<size_t>(arguments.size()) && arguments[port.position].is_tensor(),
               kInvalidArgument, "argument {} of {} should be a tensor", port.position, arguments.size());
  const Tensor& tensor = arguments[port.position].tensor();
  WICK_REQUIRE(error, tensor.dtype() == port.dtype && static_cast<size_t>(std::max(tensor.rank(), 1)) == rank,
               kInvalidArgument, "argument {} should be {} of rank {}, but is {} {}", port.position, port.dtype, rank,
               tensor.dtype(), tensor.sizes());
  WICK_REQUIRE(error, tensor.data() != nullptr || tensor.numel() == 0, kInvalidArgument, "argument {} has no memory",
               port.position);
  return Status::kOk;
}

Status resize_output(Tensor& output, const Dims& shape, uint32_t position, Diagnostic& error) {
  WICK_REQUIRE(error, output.is_writable(), kInvalidArgument, "argument {} is an output, but is read-only", position);
  if (output.rank() == 0 && shape[0] == 1) return Status::kOk;
  Index sizes[kMaxDims] = {shape[0]};
  const uint8_t* order = order_of(output);
  for (int place = 0; place < output.rank(); ++place) sizes[dim_at(order, place)] = shape[place];
  return output.resize({sizes, shape.size()}, error);
}

// From the first to the last of the constants that lie in the file.
Blob borrowed_range(const Graph& graph) {
  const std::byte* first = nullptr;
  const std::byte* end = nullptr;
  for (const Operand& operand : graph.operands) {
    const Blob& data = operand.data;
    if (data.size() == 0 || data.owner() != nullptr) continue;
    first = first == nullptr ? data.data() : std::min(first, data.data(), std::less());
    end = std::max(end, data.data() + data.size(), std::less());
  }
  return Blob({first, reinterpret_cast<uintptr_t>(end) - reinterpret_cast<uintptr_t>(first)});
}

}  // namespace

Status Runner::load(Graph graph, pthreadpool_t threads, Diagnostic& error) {
  graph_ = std::move(graph);
  WICK_TRY(lower(graph_, has_float16_kernels(), error));
  for (const Operand& operand : graph_.operands) shapes_.push_back(operand.dims);
  for (const Port& port : graph_.inputs) bindings_.push_back({port, false});
  for (const Port& port : graph_.outputs) bindings_.push_back({port, true});
  for (const Binding& binding : bindings_) externals_.push_back({binding.port.operand, nullptr});
  if (graph_.nodes.empty()) return Status::kOk;

  // What XNNPACK reads at each call is copied, which gives it a margin.
  std::vector<bool> is_kept(graph_.operands.size());
  for (const Node& node : graph_.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      Operand& operand = graph_.operands[node.inputs[i]];
      if (!operand.is_constant || is_packed(graph_, node, i) || is_kept[node.inputs[i]]) continue;
      is_kept[node.inputs[i]] = true;
      WICK_TRY(operand.data.copy_to_heap(error));
    }
  }
  Subgraph subgraph;
  WICK_TRY(define_subgraph(graph_, subgraph, error));

  // The system maps the neighbours of each page that is read, which brings back parts of the filters before it.
  std::vector<Blob> needed_until_loaded = {borrowed_range(graph_)};
  for (const Node& node : graph_.nodes) {
    if (!is_packed(graph_, node, 1)) continue;
    cache_.expect(graph_.input(node, 1).data);
    needed_until_loaded.push_back(graph_.input(node, 1).scales);
    if (node.inputs.size() == 3) needed_until_loaded.push_back(graph_.input(node, 2).data);
  }
  for (size_t id = 0; id < is_kept.size(); ++id) {
    if (!is_kept[id]) graph_.operands[id].data = graph_.operands[id].scales = {};
  }
  xnn_runtime_t created = nullptr;
  WICK_TRY(check(xnn_create_runtime_v4(subgraph.get(), cache_.handle(), workspace_->handle.get(), threads,
                                       kNoOperatorFusion, &created),
                 "load the graph", error));
  runtime_.reset(created);
  for (Blob& blob : needed_until_loaded) blob.discard();
  return Status::kOk;
}

Status Runner::take_shape(const Tensor& input, const Port& port, Diagnostic& error) {
  Dims& shape = shapes_[port.operand];
  const uint8_t* order = order_of(input);
  for (int place = 0; place < std::ssize(shape); ++place) {
    const Index size = input.rank() == 0 ? 1 : input.size(dim_at(order, place));
    if (std::exchange(shape[place], size) != size) inferred_ = false;
  }
  WICK_REQUIRE(error, inferred_ || element_count(shape) >= 0, kUnsupported, "argument {} is too large: {}",
               port.position, shape);
  return Status::kOk;
}

Status Runner::prepare_arguments(const Arguments& arguments, Diagnostic& error) {
  for (const Binding& binding : bindings_) {
    WICK_TRY(check_argument(arguments, binding.port, shapes_[binding.port.operand].size(), error));
  }
  for (const Port& port : graph_.inputs) WICK_TRY(take_shape(arguments[port.position].tensor(), port, error));
  if (!inferred_) {
    planned_ = false;
    WICK_TRY(infer_shapes(graph_, shapes_, error));
    inferred_ = true;
  }
  for (const Port& port : graph_.outputs) {
    WICK_TRY(resize_output(arguments[port.position].tensor(), shapes_[port.operand], port.position, error));
  }
  return Status::kOk;
}

bool Runner::widens(const Port& port) const {
  return port.dtype != ScalarType::kFloat32 && graph_.operands[port.operand].type == Type::kFloat32;
}

// Sizes come from shapes_, because a tensor that is given twice has been resized since.
Status Runner::bind(Binding& binding, Tensor& tensor, void*& data, Diagnostic& error) {
  const bool is_widened = widens(binding.port);
  data = tensor.data();
  if (!is_widened && data != nullptr && can_be_overread(tensor)) return Status::kOk;

  const Index count = element_count(shapes_[binding.port.operand]);
  const Index size = count * (is_widened ? Index{sizeof(float)} : tensor.element_size());
  auto* copy = const_cast<std::byte*>(binding.copy.data());
  if (copy == nullptr || binding.copy.size() < size) WICK_TRY(binding.copy.allocate(size, copy, error));
  data = copy;
  if (binding.is_output) return Status::kOk;
  if (is_widened) {
    moves::widen(format_of_halves(tensor), tensor.data(), static_cast<float*>(data), count);
  } else {
    std::copy_n(tensor.data(), size, copy);
  }
  return Status::kOk;
}

Status Runner::plan(Diagnostic& error) {
  const uint64_t bytes = working_bytes(graph_, shapes_);
  WICK_REQUIRE(error, bytes <= workspace_->limit, kLimitExceeded,
               "it needs about {} bytes of working memory, which is over the limit of {}", bytes, workspace_->limit);
  // XNNPACK skips a node whose result it knows to be empty, so it is told the shapes of results too.
  const auto reshape = [&](Id id) {
    const Dims& shape = shapes_[id];
    return check(xnn_reshape_external_value(runtime_.get(), id, shape.size(), to_sizes(shape).data()),
                 "reshape a value", error);
  };
  for (const Port& port : graph_.inputs) WICK_TRY(reshape(port.operand));
  for (const Node& node : graph_.nodes) WICK_TRY(reshape(node.output));
  Status status = check(xnn_reshape_runtime(runtime_.get()), "plan for these shapes", error);
  // That keeps the old memory plan unless a value grows, even if a result can no longer overwrite its operand, or a
  // reduction needs more scratch. The older set-up call always plans again.
  if (status == Status::kOk && has_memory_plan_) {
    status = check(xnn_setup_runtime(runtime_.get(), externals_.size(), externals_.data()), "plan its memory", error);
  }
  if (status != Status::kOk) ++workspace_->failures;
  failures_seen_ = workspace_->failures;
  planned_ = status == Status::kOk;
  has_memory_plan_ = true;
  bound_ = false;
  return status;
}

Status Runner::run(Context& ctx, const Arguments& arguments) {
  return catch_out_of_memory(ctx.error, [&] { return run_or_throw(ctx, arguments); });
}

Status Runner::run_or_throw(Context& ctx, const Arguments& arguments) {
  WICK_TRY(prepare_arguments(arguments, ctx.error));
  const auto is_empty = [&](const Port& port) { return element_count(shapes_[port.operand]) == 0; };
  if (std::all_of(graph_.outputs.begin(), graph_.outputs.end(), is_empty)) return Status::kOk;

  for (size_t i = 0; i < bindings_.size(); ++i) {
    void* data = nullptr;
    WICK_TRY(bind(bindings_[i], arguments[bindings_[i].port.position].tensor(), data, ctx.error));
    if (std::exchange(externals_[i].data, data) != data) bound_ = false;
  }
  if (!planned_ || failures_seen_ != workspace_->failures) WICK_TRY(plan(ctx.error));
  if (!bound_) {
    WICK_TRY(check(xnn_setup_runtime_v2(runtime_.get(), externals_.size(), externals_.data()), "bind its arguments",
                   ctx.error));
    bound_ = true;
  }
  WICK_TRY(check(xnn_invoke_runtime(runtime_.get()), "run", ctx.error));

  for (const Binding& binding : bindings_) {
    if (!binding.is_output || !widens(binding.port)) continue;
    Tensor& out = arguments[binding.port.position].tensor();
    moves::narrow(format_of_halves(out), binding.copy.as<float>().data(), out.data(),
                  element_count(shapes_[binding.port.operand]));
  }
  return Status::kOk;
}

}  // namespace wick::xnnpack
