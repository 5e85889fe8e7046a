#include "portable_ops/support/dense.h"

#include <algorithm>

namespace wick::ops {
namespace {

[[gnu::noinline]] bool is_row_major_at_bounds(const Tensor& tensor) {
  return View(tensor.layout(), nullptr).is_row_major();
}

// Judged at the bounds, so that load and every call agree.
Tensor* tensor_to_move(const Operator& op, const Arguments& arguments, Index i) {
  const Parameter::Type type = op.parameters[i].type;
  if ((type != Parameter::kTensor && type != Parameter::kOutTensor) || arguments[i].is_none()) return nullptr;
  Tensor& tensor = arguments[i].tensor();
  const std::span<const uint8_t> order = tensor.layout().dim_order;
  const bool is_in_order = order.data() == nullptr || std::is_sorted(order.begin(), order.end());
  return is_in_order || is_row_major_at_bounds(tensor) ? nullptr : &tensor;
}

[[gnu::noinline]] Index bytes_at_bounds(const Tensor& tensor) { return View(tensor.layout(), nullptr).nbytes(); }

Status run_from(Index first, const Operator& op, Context& ctx, const Arguments& arguments);

// Not inlined, because run_with_moved nests, and each level would keep the view on firmware's stack. It does without
// copy_into, whose converters an image of integer layers has no other use for.
[[gnu::noinline]] void copy_row_major(Workers workers, const Tensor& tensor, std::byte* moved, bool back) {
  const View row_major(tensor.dtype(), moved, tensor.sizes());
  copy_elements(back ? tensor : row_major, back ? row_major : tensor, workers);
}

// Runs the operator while argument `i` is in scratch.
Status run_with_moved(Tensor& tensor, Index i, const Operator& op, Context& ctx, const Arguments& arguments) {
  static constexpr uint8_t kRowMajor[kMaxRank] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  std::byte* const home = tensor.data();
  const uint8_t* const home_order = tensor.layout().dim_order.data();
  std::byte* moved = nullptr;
  WICK_TRY(ctx.scratch(moved, bytes_at_bounds(tensor)));
  // Outputs are copied in too, since the operator may work in place.
  copy_row_major(ctx.workers, tensor, moved, /*back=*/false);

  tensor.relocate(moved, kRowMajor);
  const Status status = run_from(i + 1, op, ctx, arguments);
  tensor.relocate(home, home_order);
  WICK_TRY(status);

  for (Index k = i; k < std::ssize(op.parameters); ++k) {
    if (op.parameters[k].type == Parameter::kOutTensor && &arguments[k].tensor() == &tensor) {
      copy_row_major(ctx.workers, tensor, moved, /*back=*/true);
      break;
    }
  }
  return Status::kOk;
}

Status run_from(Index first, const Operator& op, Context& ctx, const Arguments& arguments) {
  for (Index i = first; i < std::ssize(op.parameters); ++i) {
    if (Tensor* tensor = tensor_to_move(op, arguments, i)) return run_with_moved(*tensor, i, op, ctx, arguments);
  }
  return op.run(ctx, arguments);
}

}  // namespace

void prepare_dense(const Operator& op, Needs& needs, const Arguments& arguments) {
  for (Index i = 0; i < std::ssize(op.parameters); ++i) {
    if (const Tensor* tensor = tensor_to_move(op, arguments, i)) needs.scratch<std::byte>(bytes_at_bounds(*tensor));
  }
  if (op.prepare != nullptr) op.prepare(needs, arguments);
}

Status run_dense(const Operator& op, Context& ctx, const Arguments& arguments) {
  return run_from(0, op, ctx, arguments);
}

}  // namespace wick::ops
