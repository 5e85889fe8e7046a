// Reads keys and values of 16 and 8 bits. They are widened in the registers, so a cache costs only its own bytes.
#if defined(WICK_ATTENTION_NARROW_ROWS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef WICK_ATTENTION_NARROW_ROWS_INL_H
#undef WICK_ATTENTION_NARROW_ROWS_INL_H
#else
#define WICK_ATTENTION_NARROW_ROWS_INL_H
#endif

#include <algorithm>

#include "kernels/attention/blocks.h"
#include "kernels/gemm/quads-inl.h"
#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::HWY_NAMESPACE {

using namespace attention_internal;

inline constexpr Index kPrefetchedKeys = 16;

HWY_INLINE Floats load(const int8_t* from) {
  const hn::RebindToSigned<FloatTag> tag;
  return hn::ConvertTo(FloatTag(), hn::PromoteTo(tag, hn::LoadU(hn::Rebind<int8_t, FloatTag>(), from)));
}

template <class Body>
HWY_INLINE void with_elements(const StoredRows& rows, Index first, const Body& body) {
  if (rows.format == moves::Format::kInt8) return body(rows.from<int8_t>(first));
  rows.format == moves::Format::kFloat16 ? body(rows.from<Half>(first)) : body(rows.from<BFloat16>(first));
}

inline void widen_rows(const StoredRows& rows, Index first, Index count, Index depth, float* to) {
  for (Index row = first; row < first + count; ++row, to += depth) {
    moves::widen(rows.format, rows.address(row), to, depth);
    if (rows.scales.data == nullptr) continue;
    const Floats scale = splat(*rows.scales.at(row, 0));
    for (Index i = 0; i < depth; i += kLanes) store(hn::Mul(load(to + i, depth - i), scale), to + i, depth - i);
  }
}

// Four keys at a time, of which the last few may be one.
template <int kHeads, class T>
HWY_NOINLINE void score_tiles(MatrixOf<T> keys, Index count, Index depth, Matrix queries, float scale, float* scores) {
  const Index whole = depth - depth % kLanes;
  for (Index first = 0; first < count; first += 4) {
    const T* rows[4];
    Floats sums[kHeads][4];
    WICK_UNROLLED for (int j = 0; j < 4; ++j) {
      rows[j] = keys.at(std::min(first + j, count - 1), 0);
      for (Index i = 0; i < depth; i += 64 / sizeof(T))
        __builtin_prefetch(rows[j] + kPrefetchedKeys * keys.row_stride + i);
      WICK_UNROLLED for (int h = 0; h < kHeads; ++h) sums[h][j] = splat(0);
    }
    for (Index i = 0; i < whole; i += kLanes) {
      Floats query[kHeads];
      WICK_UNROLLED for (int h = 0; h < kHeads; ++h) query[h] = load(queries.data + h * queries.row_stride + i);
      WICK_UNROLLED for (int j = 0; j < 4; ++j) {
        const Floats key = load(rows[j] + i);
        WICK_UNROLLED for (int h = 0; h < kHeads; ++h) sums[h][j] = hn::MulAdd(query[h], key, sums[h][j]);
      }
    }
    WICK_UNROLLED for (int h = 0; h < kHeads; ++h) {
      hn::StoreN(hn::Mul(sum_each(sums[h]), hn::Set(QuadTag(), scale)), QuadTag(), scores + h * count + first,
                 static_cast<size_t>(count - first));
    }
  }
  for (Index i = whole; i < depth; ++i) {
    for (Index at = 0; at < kHeads * count; ++at)
      scores[at] += scale * *queries.at(at / count, i) * static_cast<float>(*keys.at(at % count, i));
  }
}

template <int kHeads, int kVectors, class T>
HWY_NOINLINE void weigh_tiles(MatrixOf<T> values, Index count, Index depth, Matrix weights, float* out, Index i) {
  for (; i + kVectors * kLanes <= depth; i += kVectors * kLanes) {
    Floats sums[kHeads][kVectors];
    WICK_UNROLLED for (int at = 0; at < kHeads * kVectors; ++at) sums[at / kVectors][at % kVectors] = splat(0);
    const T* row = values.data + i;
    for (Index key = 0; key < count; ++key, row += values.row_stride) {
      __builtin_prefetch(row + kPrefetchedKeys * values.row_stride);
      __builtin_prefetch(reinterpret_cast<const std::byte*>(row + kPrefetchedKeys * values.row_stride) + 64);
      WICK_UNROLLED for (int v = 0; v < kVectors; ++v) {
        const Floats value = load(row + v * kLanes);
        WICK_UNROLLED for (int h = 0; h < kHeads; ++h) sums[h][v] =
            hn::MulAdd(splat(weights.data[h * weights.row_stride + key]), value, sums[h][v]);
      }
    }
    WICK_UNROLLED for (int at = 0; at < kHeads * kVectors; ++at)
        store(sums[at / kVectors][at % kVectors], out + at / kVectors * depth + i + at % kVectors * kLanes);
  }
  if constexpr (kVectors > 1) return weigh_tiles<kHeads, kVectors / 4>(values, count, depth, weights, out, i);
  for (; i < depth; ++i) {
    for (int h = 0; h < kHeads; ++h) {
      float& sum = out[h * depth + i] = 0;
      for (Index key = 0; key < count; ++key) sum += *weights.at(h, key) * static_cast<float>(*values.at(key, i));
    }
  }
}

// Neither of these two applies the rows' scales. `scores` is [heads, keys], and `out` [heads, depth].
inline void score_rows(const StoredRows& keys, KeyRange range, Index depth, Matrix queries, Index heads, float scale,
                       float* scores) {
  with_elements(keys, range.begin, [&]<class T>(MatrixOf<T> rows) HWY_ATTR {
    for (Index head = 0, step = 0; head < heads; head += step) {
      step = std::min<Index>(heads - head == 4 ? 2 : heads - head, 3);
      (step == 3 ? score_tiles<3, T>
       : step == 2
           ? score_tiles<2, T>
           : score_tiles<1, T>)(rows, range.size(), depth, queries.from(head, 0), scale, scores + head * range.size());
    }
  });
}

inline void weigh_rows(const StoredRows& values, KeyRange range, Index depth, Matrix weights, Index heads, float* out) {
  with_elements(values, range.begin, [&]<class T>(MatrixOf<T> rows) HWY_ATTR {
    for (Index head = 0, step = 0; head < heads; head += step) {
      step = std::min<Index>(heads - head == 4 ? 2 : heads - head, 3);
      (step == 3   ? weigh_tiles<3, 4, T>
       : step == 2 ? weigh_tiles<2, 4, T>
                   : weigh_tiles<1, 4, T>)(rows, range.size(), depth, weights.from(head, 0), out + head * depth, 0);
    }
  });
}

}  // namespace wick::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
