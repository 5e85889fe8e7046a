// Operators that take or list, in row-major order, the elements where a mask is true.
#include "portable_ops/indexing/masks.h"

#include <algorithm>

#include "portable_ops/indexing/selection.h"
#include "portable_ops/support/copy.h"
#include "portable_ops/support/dense.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

Status broadcast_with_mask(Context& ctx, const Tensor& self, const Tensor& mask, Dims& shape) {
  WICK_TRY(check_dtype(ctx, "the mask", mask, kMaskDtypes));
  shape = Dims(self.sizes());
  WICK_TRY(broadcast(ctx, shape, mask.sizes()));
  return check_countable(ctx, shape);
}

// How many are true once `mask` is broadcast to `shape`.
Index count_true_in(const Tensor& mask, Shape shape) {
  const Index elements = View(mask.dtype(), nullptr, shape).numel();
  return elements == 0 ? 0 : count_true(mask) * (elements / mask.numel());
}

// Copies between the elements of `tensor` that `mask` picks and consecutive ones from `packed` on.
template <bool kToPacked>
void copy_masked(Shape shape, const Tensor& tensor, const Tensor& mask, const std::byte* packed) {
  with_element_size(tensor.element_size(), [&]<class Element>() {
    auto* position = reinterpret_cast<Element*>(const_cast<std::byte*>(packed));
    loop_over(shape, {&tensor, &mask}).run_in_order([&](const Run run) {
      Element* next = position;
      for (Index i = 0; i < run.count; ++i) {
        if (run.at<uint8_t>(1, i) == 0) continue;
        auto& picked = run.at<Element>(0, i);
        (kToPacked ? *next : picked) = kToPacked ? picked : *next;
        ++next;
      }
      position = next;
    });
  });
}

// Hands `self` to `body` in row-major order, as blocks of flags that are 1 where it is not zero.
void for_each_flag_block(const Tensor& self, FunctionRef<void(std::span<const uint8_t>)> body) {
  loop_over(self.sizes(), {&self}).run_in_order([&](const Run& run) {
    uint8_t flags[kBlockBytes];
    for (Index done = 0; done < run.count; done += kBlockBytes) {
      const Index length = std::min(run.count - done, kBlockBytes);
      convert({ScalarType::kBool, flags, 1}, lane_of(run, 0, self).from(done), length);
      body({flags, static_cast<size_t>(length)});
    }
  });
}

// Resizes `out` to `rows` rows, and writes the positions of as many nonzero elements as fit. Counts them in `written`.
Status list_nonzero(Context& ctx, const View& self, int64_t rows, Tensor& out, Index& written) {
  WICK_TRY(check_dtype(ctx, "out", out, ScalarType::kInt64));
  WICK_TRY(out.resize(Dims().push_back(rows).push_back(self.rank()), ctx.error));
  Index position[kMaxRank] = {};
  for_each_flag_block(self, [&](std::span<const uint8_t> flags) {
    for (const uint8_t flag : flags) {
      if (flag != 0 && written < rows) {
        for (int d = 0; d < self.rank(); ++d)
          out.data<int64_t>()[written * out.stride(0) + d * out.stride(1)] = position[d];
        ++written;
      }
      for (int d = self.rank() - 1; d >= 0 && ++position[d] == self.size(d); --d) position[d] = 0;
    }
  });
  return Status::kOk;
}

}  // namespace

Index count_true(const Tensor& mask) {
  Index count = 0;
  for_each_flag_block(mask, [&](std::span<const uint8_t> flags) {
    count += std::ssize(flags) - std::count(flags.begin(), flags.end(), 0);
  });
  return count;
}

Status masked_select(Context& ctx, const Tensor& self, const Tensor& mask, Tensor& out) {
  Dims shape;
  WICK_TRY(broadcast_with_mask(ctx, self, mask, shape));
  WICK_TRY(check_dtype(ctx, "out", out, self.dtype()));
  const View values(self);
  const View picks(mask);
  WICK_TRY(out.resize(Dims{count_true_in(mask, shape)}, ctx.error));
  WICK_TRY(check_apart(ctx, out, picks));
  if (out.numel() > 0) copy_masked</*kToPacked=*/true>(shape, values, picks, out.data());
  return Status::kOk;
}
WICK_OP(masked_select, "aten::masked_select.out");

Status masked_scatter(Context& ctx, const Tensor& self, const Tensor& mask, const Tensor& source, Tensor& out) {
  Dims shape;
  WICK_TRY(broadcast_with_mask(ctx, self, mask, shape));
  WICK_TRY(check_dtype(ctx, "source", source, out.dtype()));
  const View original(self);
  WICK_TRY(out.resize(shape, ctx.error));
  WICK_TRY(check_apart(ctx, out, mask));
  const Index count = count_true_in(mask, shape);
  WICK_CHECK(ctx, count <= source.numel(), "the mask picks {} elements, but source has only {}", count, source.numel());
  WICK_TRY(copy_into(ctx, out, original));
  copy_masked</*kToPacked=*/false>(shape, out, mask, source.data());
  return Status::kOk;
}
WICK_DENSE_OP(masked_scatter, "aten::masked_scatter.out");

Status nonzero(Context& ctx, const Tensor& self, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", self, kNumbers));
  Index written = 0;
  return list_nonzero(ctx, View(self), count_true(self), out, written);
}
WICK_OP(nonzero, "aten::nonzero.out");

Status nonzero_static(Context& ctx, const Tensor& self, int64_t size, int64_t fill_value, Tensor& out) {
  WICK_TRY(check_dtype(ctx, "the input", self, kNumbers));
  Index written = 0;
  WICK_TRY(list_nonzero(ctx, View(self), size, out, written));
  return fill(ctx, View(out).narrow(0, written, out.size(0) - written), fill_value);
}
WICK_OP(nonzero_static, "aten::nonzero_static.out");

}  // namespace wick::ops
