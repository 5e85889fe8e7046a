// Non-maximum suppression: from the best score down, a box is kept unless it overlaps too much with one that is.
#include <algorithm>

#include "portable_ops/matrix/product.h"
#include "portable_ops/reduce/operands.h"
#include "portable_ops/sort/entries.h"
#include "portable_ops/support/shapes.h"
#include "runtime/operator.h"

namespace wick::ops {
namespace {

constexpr DtypeSet kBoxDtypes = ScalarType::kFloat32 | ScalarType::kFloat64;
constexpr Index kCoordinates = 4;

template <class T>
struct Box {
  T area() const { return (right - left) * (bottom - top); }

  T left, top, right, bottom;
};

template <class T>
T intersection_over_union(const Box<T>& a, const Box<T>& b) {
  const T width = std::max<T>(0, std::min(a.right, b.right) - std::max(a.left, b.left));
  const T height = std::max<T>(0, std::min(a.bottom, b.bottom) - std::max(a.top, b.top));
  const T shared = width * height;
  return shared / (a.area() + b.area() - shared);
}

// Moves the entries of the boxes that are kept to the front, and counts them.
template <class T>
Index suppress(const Tensor& boxes, Entries ranking, double threshold, Box<T>* kept) {
  Index count = 0;
  for (const Entry entry : ranking) {
    T corners[kCoordinates];
    convert(corners, lane_of(boxes, 1, static_cast<Index>(entry.index) * boxes.stride(0)), kCoordinates);
    const Box<T> box{corners[0], corners[1], corners[2], corners[3]};
    const auto hides = [&](const Box<T>& better) { return double{intersection_over_union(better, box)} > threshold; };
    if (std::any_of(kept, kept + count, hides)) continue;
    kept[count] = box;
    ranking[count++] = entry;
  }
  return count;
}

void prepare_nms(Needs& needs, const Tensor& boxes, const Tensor& scores) {
  needs.scratch<Entry>(scores.numel());
  needs.scratch<std::byte>(int64_t{boxes.numel()} * boxes.element_size());
}

}  // namespace

Status nms(Context& ctx, const Tensor& boxes, const Tensor& scores, double threshold, Tensor& out) {
  WICK_CHECK(ctx, scores.rank() == 1 && same_shape(boxes.sizes(), Dims{scores.size(0), kCoordinates}),
             "the boxes must be [n, 4] and the scores [n], but they are {} and {}", boxes.sizes(), scores.sizes());
  WICK_TRY(check_dtype(ctx, "the boxes", boxes, kBoxDtypes));
  WICK_TRY(check_same_dtype(ctx, {&boxes, &scores}));
  WICK_TRY(check_dtype(ctx, "the result", out, kPositionDtypes));
  return dispatch<kBoxDtypes>(ctx, boxes.dtype(), [&]<class T>() {
    Entry* entries = nullptr;
    Box<T>* kept = nullptr;
    WICK_TRY(ctx.scratch(entries, scores.numel()));
    WICK_TRY(ctx.scratch(kept, scores.numel()));
    const Entries ranking(entries, static_cast<size_t>(scores.numel()));
    load_entries(ranking, lane_of(scores, 0), /*descending=*/true);
    sort_stably(ranking);
    WICK_TRY(out.resize(Dims{suppress(boxes, ranking, threshold, kept)}, ctx.error));
    for (Index i = 0; i < out.size(0); ++i) store(lane_of(out, 0), i, ranking[i].index);
    return Status::kOk;
  });
}
WICK_OP(nms, "torchvision::nms.out", prepare_nms);

}  // namespace wick::ops
