// The sum, mean or maximum of each group of an embedding's rows. `offsets` says where in `indices` each group starts.
#include <algorithm>

#include "portable_ops/indexing/selection.h"
#include "portable_ops/support/copy.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

enum Mode : uint8_t { kSum, kMean, kMax };

struct Bags {
  // With include_last_offset, the last offset ends the last bag.
  Index start(Index bag) const {
    return bag < offsets.size(0) ? static_cast<Index>(read<int64_t>(lane_of(offsets), bag)) : indices.size(0);
  }

  View weight;
  View indices;
  View offsets;
  const Tensor* scales;
  int64_t mode;
  int64_t padding_index;
};

// What PyTorch keeps for the gradient. Which of these it fills depends on the path that it takes, so the file may plan
// any of them without room; those are null here.
struct Records {
  Tensor* bag_of_index;
  Tensor* bag_sizes;
  Tensor* max_indices;
};

Status check_bags(Context& ctx, const Bags& bags, Index count) {
  WICK_CHECK(ctx, bags.mode >= kSum && bags.mode <= kMax, "{} is not a mode", bags.mode);
  WICK_TRY(check_dtype(ctx, "offsets", bags.offsets, kIndexDtypes));
  WICK_TRY(check_indices(ctx, bags.indices, 0, bags.weight.size(0), Negative::kRefused));
  if (bags.scales != nullptr) {
    WICK_TRY(check_dtype(ctx, "per_sample_weights", *bags.scales, bags.weight.dtype()));
    WICK_CHECK(ctx, bags.mode == kSum && same_shape(bags.scales->sizes(), bags.indices.sizes()),
               "per_sample_weights {} need mode 'sum' and the shape of indices {}", bags.scales->sizes(),
               bags.indices.sizes());
  }
  WICK_CHECK(ctx, count >= 0, "include_last_offset needs at least one offset");
  int64_t previous = 0;
  for (Index i = 0; i < bags.offsets.size(0); ++i) {
    const auto offset = read<int64_t>(lane_of(bags.offsets), i);
    WICK_CHECK(ctx, offset >= previous && offset <= (i == 0 ? 0 : bags.indices.size(0)),
               "offsets must rise from 0 to at most {}, but number {} is {}", bags.indices.size(0), i, offset);
    previous = offset;
  }
  return Status::kOk;
}

// Zeroes a record, and gives it if it can take that shape.
Tensor* start_record(Context& ctx, Tensor& record, Shape shape) {
  const bool fits = record.accepts(shape) && record.resize(shape, ctx.error) == Status::kOk;
  std::fill_n(record.data(), record.nbytes(), std::byte{0});
  return fits ? &record : nullptr;
}

// `total` and `buffer` each hold a row.
template <class T>
void reduce_bag(const Bags& bags, Index bag, const Records& records, T* total, T* buffer) {
  const View& weight = bags.weight;
  const Index width = weight.size(1);
  const bool readable = weight.dtype() == dtype_of<T>() && weight.stride(1) == 1;
  std::fill_n(total, width, T{});
  int64_t size = 0;
  for (Index i = bags.start(bag), end = bags.start(bag + 1); i < end; ++i) {
    if (records.bag_of_index != nullptr) store<int64_t>(lane_of(*records.bag_of_index), i, bag);
    const auto index = read<int64_t>(lane_of(bags.indices), i);
    if (index == bags.padding_index) continue;
    const Lane lane = lane_of(weight, 1, static_cast<Index>(index) * weight.stride(0));
    if (!readable) convert(buffer, lane, width);
    const T* row = readable ? reinterpret_cast<const T*>(lane.data) : buffer;
    if (bags.mode == kMax) {
      for (Index k = 0; k < width; ++k) {
        if (size > 0 && !(row[k] > total[k])) continue;
        total[k] = row[k];
        if (Tensor* winners = records.max_indices) store(lane_of(*winners, 1, bag * winners->stride(0)), k, index);
      }
    } else {
      const T scale = bags.scales != nullptr ? read<T>(lane_of(*bags.scales), i) : 1;
      for (Index k = 0; k < width; ++k) total[k] += scale * row[k];
    }
    ++size;
  }
  if (bags.mode == kMean && size > 0) {
    for (Index k = 0; k < width; ++k) total[k] /= static_cast<T>(size);
  }
  if (records.bag_sizes != nullptr) store(lane_of(*records.bag_sizes), bag, size);
}

}  // namespace

void prepare_embedding_bag(Needs& needs, const Tensor& weight) {
  if (weight.rank() == 2) needs.scratch_per_worker<double>(int64_t{2} * weight.size(1));
}

Status embedding_bag(Context& ctx, const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                     bool /*scale_grad_by_freq*/, int64_t mode, bool /*sparse*/, const Tensor* per_sample_weights,
                     bool include_last_offset, int64_t padding_idx, Tensor& out, Tensor& offset2bag, Tensor& bag_size,
                     Tensor& max_indices) {
  WICK_CHECK(ctx, weight.rank() == 2 && indices.rank() == 1 && offsets.rank() == 1,
             "weight {}, indices {} and offsets {} must have 2, 1 and 1 dimensions", weight.sizes(), indices.sizes(),
             offsets.sizes());
  const Bags bags{View(weight), View(indices), View(offsets), per_sample_weights, mode, padding_idx};
  const Index count = offsets.size(0) - (include_last_offset ? 1 : 0);
  const Index width = weight.size(1);
  WICK_TRY(check_bags(ctx, bags, count));
  WICK_TRY(check_dtype(ctx, "out", out, weight.dtype()));
  WICK_TRY(out.resize(Dims{count, width}, ctx.error));
  for (const Tensor* record : {&offset2bag, &bag_size, &max_indices}) {
    WICK_TRY(check_dtype(ctx, "an output of indices", *record, kIndexDtypes));
  }
  const Records records{start_record(ctx, offset2bag, bags.indices.sizes()), start_record(ctx, bag_size, Dims{count}),
                        start_record(ctx, max_indices, Dims{count, width})};
  for (const Tensor* written : {&out, &offset2bag, &bag_size, &max_indices}) {
    WICK_TRY(check_apart(ctx, *written, bags.indices));
    WICK_TRY(check_apart(ctx, *written, bags.offsets));
  }
  if (count == 0) return Status::kOk;

  return dispatch<kFloats>(ctx, weight.dtype(), [&]<class T>() {
    PerWorker<T> rows;
    WICK_TRY(ctx.scratch_per_worker(rows, int64_t{2} * width));
    const auto cost =
        static_cast<Index>(std::min<int64_t>(int64_t{bags.indices.size(0) / count + 1} * width, INT32_MAX));
    ctx.workers.for_ranges(count, cost, [&](Index begin, Index end, int worker) {
      for (Index bag = begin; bag < end; ++bag) {
        reduce_bag(bags, bag, records, rows[worker], rows[worker] + width);
        convert(lane_of(out, 1, bag * out.stride(0)), rows[worker], width);
      }
    });
    return Status::kOk;
  });
}
WICK_OP(embedding_bag, "aten::_embedding_bag.out", prepare_embedding_bag);
WICK_OP_AS(embedding_bag_forward_only, "aten::_embedding_bag_forward_only.out", embedding_bag, prepare_embedding_bag);

}  // namespace wick::ops
