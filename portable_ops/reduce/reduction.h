// The reduction driver. An operator gives a fold, which says how a state takes in one element of a compute type:
//
//   template <class T>
//   struct Product {
//     T start() const { return 1; }
//     T step(T product, T x, Index position) const { return times(product, x); }
//     T finish(T product) const { return product; }  // Or a pair, for two outputs.
//   };
//
// Shapes, strides, casts and threads are handled once, in untyped code. A fold that can merge(a, b) two states gets
// its elements in any order. Any other gets them in row-major order, with `position` counting from 0. One thread folds
// all the elements of a result, so results do not depend on the number of threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "portable_ops/reduce/tile.h"
#include "runtime/context.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick::ops {

// Of each of a reduction's three blocks. They lie below two strided loops on firmware's stack.
inline constexpr Index kStripBytes = sizeof(void*) == 8 ? kBlockBytes : kBlockBytes / 4;

// Which dimensions are folded away.
struct Reduction {
  static constexpr uint32_t kAll = ~uint32_t{0};

  // No dimension, or an empty list of them, selects all.
  Status select(Context& ctx, const Tensor& x, std::optional<IntList> listed);
  Status select(Context& ctx, const Tensor& x, std::optional<int64_t> dim);

  bool has(int dim) const { return (dims >> dim & 1) != 0; }
  // The number of elements behind each result.
  Index count(const Tensor& x) const;
  Status resize_result(Context& ctx, const Tensor& x, Tensor& out) const;

  bool keepdim = false;
  uint32_t dims = kAll;
};

// A fold without its types.
struct Reducer {
  const void* fold;
  void (*start)(const void* fold, void* states, Index count);
  // Each of the `count` states takes in one lane, whose first element has the given position.
  void (*absorb)(const void* fold, void* states, Index count, const Tile& tile, Index length, Index position);
  // `block` has room for the results. A lane without data is a result that nobody wants.
  void (*finish)(const void* fold, const void* states, Index count, void* block, const Lane* results);
  Index state_size;
  Index states_per_block;
  ScalarType element;
  bool in_order;
};

// Resizes the outputs, either of which may be null, and folds `x` into them after casting it to `common`.
Status run_reduction(Context& ctx, const Tensor& x, ScalarType common, Reduction reduction, const Reducer& reducer,
                     Tensor* first, Tensor* second = nullptr);

namespace internal {

template <class T, class Fold>
struct FoldLoops {
  using State = decltype(std::declval<Fold>().start());
  using Result = decltype(std::declval<Fold>().finish(std::declval<State>()));
  static constexpr bool kMerges = requires(Fold fold, State state) { fold.merge(state, state); };

  static T element(Lane lane, Index i) { return *reinterpret_cast<const T*>(lane.data + i * lane.step); }

  static void start(const void* fold, void* states, Index count) {
    std::fill_n(static_cast<State*>(states), count, static_cast<const Fold*>(fold)->start());
  }

  static State absorb_lane(const Fold& fold, State state, Lane lane, Index length, Index position) {
    Index i = 0;
    if constexpr (kMerges) {
      // Four states hide the latency of a step.
      State b = fold.start(), c = b, d = b;
      for (; i + 4 <= length; i += 4) {
        state = fold.step(state, element(lane, i), 0);
        b = fold.step(b, element(lane, i + 1), 0);
        c = fold.step(c, element(lane, i + 2), 0);
        d = fold.step(d, element(lane, i + 3), 0);
      }
      state = fold.merge(fold.merge(state, b), fold.merge(c, d));
    }
    for (; i < length; ++i) state = fold.step(state, element(lane, i), position + i);
    return state;
  }

  static void absorb(const void* erased, void* memory, Index count, const Tile& lanes, Index length, Index position) {
    constexpr Index kShortLoop = 8;
    const Fold& fold = *static_cast<const Fold*>(erased);
    auto* states = static_cast<State*>(memory);
    const Tile tile = lanes;  // A copy, which stores to the states cannot change.
    if (count >= kShortLoop && (length < kShortLoop || tile.gap < tile.first.step)) {
      for (Index i = 0; i < length; ++i) {
        for (Index k = 0; k < count; ++k) states[k] = fold.step(states[k], element(tile.lane(k), i), position + i);
      }
    } else {
      for (Index k = 0; k < count; ++k) states[k] = absorb_lane(fold, states[k], tile.lane(k), length, position);
    }
  }

  template <class Part>
  static void emit(Lane to, const Part* first, Index count) {
    if (to.data != nullptr) convert(to, {dtype_of<Part>(), first, sizeof(Result)}, count);
  }

  static void finish(const void* fold, const void* states, Index count, void* block, const Lane* to) {
    auto* results = static_cast<Result*>(block);
    for (Index k = 0; k < count; ++k) {
      results[k] = static_cast<const Fold*>(fold)->finish(static_cast<const State*>(states)[k]);
    }
    if constexpr (requires { results->second; }) {
      emit(to[0], &results->first, count);
      emit(to[1], &results->second, count);
    } else {
      emit(to[0], results, count);
    }
  }
};

}  // namespace internal

// For elements of type T. The result refers to `fold`.
template <class T, class Fold>
Reducer reducer_for(const Fold& fold) {
  using Loops = internal::FoldLoops<T, Fold>;
  constexpr Index kStateSize = sizeof(typename Loops::State);
  static_assert(kStateSize <= kStripBytes && sizeof(typename Loops::Result) <= kStripBytes);
  return {.fold = &fold,
          .start = Loops::start,
          .absorb = Loops::absorb,
          .finish = Loops::finish,
          .state_size = kStateSize,
          .states_per_block = kStripBytes / std::max<Index>(kStateSize, sizeof(typename Loops::Result)),
          .element = dtype_of<T>(),
          .in_order = !Loops::kMerges};
}

}  // namespace wick::ops
