// What the reduction and lane drivers share: casting several lanes at once, and the type in which totals grow.
#pragma once

#include <concepts>
#include <type_traits>

#include "kernels/float64.h"
#include "portable_ops/support/convert.h"

namespace wick::ops {

// Evenly spaced lanes.
struct Tile {
  Lane lane(Index i) const { return {first.dtype, first.data + i * gap, first.step}; }
  Tile from(Index lane_number, Index position) const { return {lane(lane_number).from(position), gap}; }

  Lane first;
  Index gap;  // From one lane to the next, in bytes.
};

// Lanes of `length` elements that follow each other in `memory`.
inline Tile packed_tile(ScalarType dtype, void* memory, Index length) {
  const Index size = element_size(dtype);
  return {{dtype, memory, size}, length * size};
}

// Works in the longer direction, so that many short lanes cost no more than a few long ones.
void convert_tile(Tile to, Tile from, Index lanes, Index length);

// Totals of a compute type grow in double precision, which makes a plain loop more accurate than pairwise summation.
template <class T>
using Total = std::conditional_t<std::integral<T>, T, std::conditional_t<ComplexNumber<T>, std::complex<Wide>, Wide>>;

template <class T>
Total<T> to_total(T value) {
  if constexpr (ComplexNumber<T>) {
    return {value.real(), value.imag()};
  } else {
    return value;
  }
}

template <class T>
T from_total(Total<T> total) {
  if constexpr (ComplexNumber<T>) {
    return {static_cast<RealOf<T>>(total.real()), static_cast<RealOf<T>>(total.imag())};
  } else {
    return static_cast<T>(total);
  }
}

}  // namespace wick::ops
