#include "portable_ops/reduce/reduction.h"

#include "kernels/strided.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/support/shapes.h"

namespace wick::ops {
namespace {

// The shape of `x`, with size 1 where a dimension is reduced or, with `reduced`, where it is not.
Dims part_of_shape(const Tensor& x, Reduction reduction, bool reduced) {
  Dims shape(x.sizes());
  for (int d = 0; d < x.rank(); ++d) {
    if (reduction.has(d) != reduced) shape[d] = 1;
  }
  return shape;
}

// Walks the elements behind the first result. Inlined, this and the next would keep their shapes on the stack.
[[gnu::noinline]] StridedLoop loop_over_elements(const Tensor& x, Reduction reduction) {
  const Dims shape = part_of_shape(x, reduction, true);
  StridedLoop loop(shape);
  loop.add(x.data(), x.element_size(), shape, x.strides().data());
  return loop;
}

// Walks the results. The operands are the first element behind each, and the outputs.
[[gnu::noinline]] StridedLoop loop_over_results(const Tensor& x, Reduction reduction,
                                                std::span<Tensor* const> outputs) {
  const Dims shape = part_of_shape(x, reduction, false);
  StridedLoop loop(shape);
  loop.add(x.data(), x.numel() > 0 ? x.element_size() : 0, shape, x.strides().data());
  for (const Tensor* out : outputs) {
    Index strides[kMaxRank] = {};
    for (int d = 0, from = 0; out != nullptr && d < x.rank(); ++d) {
      if (reduction.keepdim || !reduction.has(d)) strides[d] = out->stride(from++);
    }
    loop.add(out != nullptr ? out->data() : nullptr, out != nullptr ? out->element_size() : 0, shape, strides);
  }
  return loop;
}

// The states of some neighbouring results.
class Strip {
 public:
  Strip(const Reducer& reducer, ScalarType common, Index count) : reducer_(reducer), common_(common), count_(count) {
    reducer.start(reducer.fold, states_, count);
  }

  // Takes in the next `length` elements of each result.
  void absorb(Tile tile, Index length) {
    if (tile.first.dtype == reducer_.element && common_ == reducer_.element) {
      reducer_.absorb(reducer_.fold, states_, count_, tile, length, position_);
    } else {
      absorb_cast(tile, length);
    }
    position_ += length;
  }

  void finish(const Lane* results) { reducer_.finish(reducer_.fold, states_, count_, block_, results); }

 private:
  // A block takes as much as it can in the direction in which the elements lie closest.
  void absorb_cast(Tile tile, Index length) {
    const Index capacity = kStripBytes / element_size(reducer_.element);
    const Index part = tile.gap < tile.first.step ? capacity / std::min(count_, capacity) : std::min(length, capacity);
    const Index lanes = capacity / part;
    for (Index k = 0; k < count_; k += lanes) {
      for (Index i = 0; i < length; i += part) {
        absorb_block(k, std::min(lanes, count_ - k), tile.from(k, i), std::min(part, length - i), position_ + i);
      }
    }
  }

  void absorb_block(Index first, Index lanes, Tile tile, Index length, Index position) {
    alignas(16) std::byte spare[kStripBytes];
    // The cast to `common` comes first, because it may round or wrap.
    if (tile.first.dtype != common_ && common_ != reducer_.element) {
      const Tile rounded = packed_tile(common_, spare, length);
      convert_tile(rounded, tile, lanes, length);
      tile = rounded;
    }
    const Tile block = packed_tile(reducer_.element, block_, length);
    convert_tile(block, tile, lanes, length);
    reducer_.absorb(reducer_.fold, states_ + first * reducer_.state_size, lanes, block, length, position);
  }

  alignas(16) std::byte states_[kStripBytes];
  alignas(16) std::byte block_[kStripBytes];
  const Reducer& reducer_;
  ScalarType common_;
  Index count_;
  Index position_ = 0;
};

}  // namespace

Status Reduction::select(Context& ctx, const Tensor& x, std::optional<IntList> listed) {
  dims = kAll;
  return listed && !listed->empty() ? dim_mask(ctx, *listed, x.rank(), dims) : Status::kOk;
}

Status Reduction::select(Context& ctx, const Tensor& x, std::optional<int64_t> dim) {
  int wrapped = 0;
  if (dim) WICK_TRY(wrap_dim(ctx, *dim, x.rank(), wrapped));
  dims = dim ? 1U << wrapped : kAll;
  return Status::kOk;
}

Index Reduction::count(const Tensor& x) const {
  Index count = 1;
  for (int d = 0; d < x.rank(); ++d) count *= has(d) ? x.size(d) : 1;
  return count;
}

Status Reduction::resize_result(Context& ctx, const Tensor& x, Tensor& out) const {
  Dims shape;
  for (int d = 0; d < x.rank(); ++d) {
    if (keepdim || !has(d)) shape.push_back(has(d) ? 1 : x.size(d));
  }
  return resize_outputs(ctx, shape, {&out}, {&x});
}

Status run_reduction(Context& ctx, const Tensor& x, ScalarType common, Reduction reduction, const Reducer& reducer,
                     Tensor* first, Tensor* second) {
  WICK_TRY(check_dtype(ctx, "the input", x, kNumbers));
  Tensor* const outputs[] = {first, second};
  for (Tensor* out : outputs) {
    if (out == nullptr) continue;
    WICK_TRY(check_dtype(ctx, "an output", *out, kNumbers));
    WICK_TRY(reduction.resize_result(ctx, x, *out));
  }

  loop_over_results(x, reduction, outputs).run(ctx.workers, reduction.count(x), [&](const Run& results) {
    StridedLoop elements = loop_over_elements(x, reduction);
    for (Index done = 0; done < results.count; done += reducer.states_per_block) {
      const auto lane = [&](int k, const Tensor* tensor) {
        return Lane(tensor != nullptr ? tensor->dtype() : common, results.data[k], results.step[k]).from(done);
      };
      Strip strip(reducer, common, std::min(reducer.states_per_block, results.count - done));
      const auto absorb = [&](const Run& run) {
        strip.absorb({{x.dtype(), lane(0, &x).data + (run.data[0] - x.data()), run.step[0]}, results.step[0]},
                     run.count);
      };
      reducer.in_order ? elements.run_in_order(absorb) : elements.run(Workers(), 1, absorb);
      const Lane to[] = {lane(1, first), lane(2, second)};
      strip.finish(to);
    }
  });
  return Status::kOk;
}

}  // namespace wick::ops
