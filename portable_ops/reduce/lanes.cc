#include "portable_ops/reduce/lanes.h"

#include <algorithm>

#include "portable_ops/reduce/tile.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

// Lanes pass through scratch in batches of about this many elements, so that neighbours share their cache lines.
constexpr Index kBatchElements = 8192;

// Negative if there is no such dimension.
int find_dim(const Tensor& tensor, int64_t dim) {
  if (dim < -tensor.rank() || dim >= tensor.rank()) return -1;
  return static_cast<int>(dim < 0 ? dim + tensor.rank() : dim);
}

// In bytes, or 0 if lanes can be used where they lie. It never shrinks as sizes grow, so bounds give the worst case.
int64_t buffer_size(const Tensor& tensor, int64_t dim) {
  const Index length = lane_length(tensor, dim);
  const ScalarType compute = compute_type(tensor.dtype());
  if (compute == tensor.dtype() && (length <= 1 || tensor.stride(find_dim(tensor, dim)) == 1)) return 0;
  return int64_t{std::max(length, std::min(tensor.numel(), kBatchElements))} * element_size(compute);
}

struct Operand {
  bool is_buffered() const { return buffers.step != 0; }
  Tile in_tensor(const Run& run, int k, Index first) const {
    return {{dtype, run.data[k] + first * run.step[k], step}, run.step[k]};
  }
  Tile in_buffer(int worker) const { return packed_tile(compute_type(dtype), buffers[worker], length); }

  ScalarType dtype;
  Index length;
  Index step;  // Along a lane, in bytes.
  PerWorker<std::byte> buffers;
};

void run_batch(std::span<const Operand> operands, int inputs, const Run& run, Index first, Index lanes,
               FunctionRef<void(const LaneSet&)> body) {
  const int count = static_cast<int>(operands.size());
  std::byte* starts[kMaxOperands];
  Index gaps[kMaxOperands];
  for (int k = 0; k < count; ++k) {
    const Operand& operand = operands[k];
    const Tile stored = operand.in_tensor(run, k, first);
    const Tile used = operand.is_buffered() ? operand.in_buffer(run.worker) : stored;
    if (operand.is_buffered() && k < inputs) convert_tile(used, stored, lanes, operand.length);
    starts[k] = used.first.data;
    gaps[k] = used.gap;
  }
  LaneSet set{.worker = run.worker};
  for (Index i = 0; i < lanes; ++i) {
    for (int k = 0; k < count; ++k) set.data[k] = starts[k] + i * gaps[k];
    body(set);
  }
  for (int k = inputs; k < count; ++k) {
    const Operand& operand = operands[k];
    if (!operand.is_buffered()) continue;
    convert_tile(operand.in_tensor(run, k, first), operand.in_buffer(run.worker), lanes, operand.length);
  }
}

}  // namespace

Status for_each_lane(Context& ctx, int dim, Operands inputs, Operands outputs, Index element_cost,
                     FunctionRef<void(const LaneSet&)> body) {
  if (std::all_of(outputs.begin(), outputs.end(), [](const Tensor* out) { return out->numel() == 0; })) {
    return Status::kOk;
  }
  Dims shape((*inputs.begin())->sizes());
  const bool has_dim = shape.rank() > 0;
  if (has_dim) shape[dim] = 1;

  StridedLoop loop(shape);
  Operand operands[kMaxOperands];
  size_t count = 0;
  Index longest = 1;
  for (const Operands group : {inputs, outputs}) {
    for (const Tensor* tensor : group) {
      Operand& operand = operands[count++];
      const Index size = tensor->element_size();
      operand = {tensor->dtype(), lane_length(*tensor, dim), has_dim ? tensor->stride(dim) * size : size};
      WICK_TRY(ctx.scratch_per_worker(operand.buffers, buffer_size(*tensor, dim)));
      // An empty tensor may have no memory to step through.
      loop.add(tensor->data(), operand.length > 0 ? size : 0, shape, tensor->strides().data());
      longest = std::max(longest, operand.length);
    }
  }

  const Index batch = std::max<Index>(kBatchElements / longest, 1);
  loop.run(ctx.workers, std::min(longest, Workers::kMinTaskCost) * element_cost, [&](const Run& run) {
    for (Index first = 0; first < run.count; first += batch) {
      run_batch({operands, count}, static_cast<int>(inputs.size()), run, first, std::min(batch, run.count - first),
                body);
    }
  });
  return Status::kOk;
}

void reserve_lanes(Needs& needs, int64_t dim, Operands operands) {
  for (const Tensor* tensor : operands) needs.scratch_per_worker<std::byte>(buffer_size(*tensor, dim));
}

Index lane_length(const Tensor& tensor, int64_t dim) {
  const int found = find_dim(tensor, dim);
  return found < 0 ? 1 : tensor.size(found);
}

View rows_of(const Tensor& tensor, int64_t row_rank) {
  Index sizes[] = {1, 1};
  for (int d = 0; d < tensor.rank(); ++d) sizes[tensor.rank() - d <= row_rank ? 1 : 0] *= tensor.size(d);
  return {tensor.dtype(), tensor.data(), sizes};
}

void reserve_rows(Needs& needs, int64_t row_rank, Operands operands) {
  for (const Tensor* tensor : operands) {
    needs.scratch_per_worker<std::byte>(buffer_size(rows_of(*tensor, row_rank), 1));
  }
}

}  // namespace wick::ops
