// The shared converters, through which every dtype reaches the compute types and comes back.
#pragma once

#include <cstddef>

#include "portable_ops/support/dispatch.h"
#include "runtime/tensor.h"

namespace wick::ops {

// The size of the stack buffers that converted elements pass through. Firmware has little stack.
inline constexpr Index kBlockBytes = sizeof(void*) == 8 ? 2048 : 256;
template <class T>
inline constexpr Index kBlockLength = kBlockBytes / sizeof(T);

// Evenly spaced elements of one dtype.
struct Lane {
  Lane(ScalarType dtype, const void* data, Index step)
      : dtype(dtype), data(static_cast<std::byte*>(const_cast<void*>(data))), step(step) {}
  template <class T>
  Lane(const T* array) : Lane(dtype_of<T>(), array, sizeof(T)) {}

  Lane from(Index position) const { return {dtype, data + position * step, step}; }

  ScalarType dtype;
  std::byte* data;
  Index step;  // In bytes.
};

// Casts as Tensor.to() does. Unless the dtypes are equal, both must be among kNumbers.
void convert(Lane to, Lane from, Index count);

// One element, for cold paths; loops should convert a block at a time.
template <class T>
T read(Lane lane, Index position = 0) {
  T value{};
  convert(&value, lane.from(position), 1);
  return value;
}

template <class T>
void store(Lane lane, Index position, T value) {
  convert(lane.from(position), &value, 1);
}

// Along `dim`, starting `offset` elements into the tensor's memory.
inline Lane lane_of(const Tensor& tensor, int dim, Index offset = 0) {
  const Index size = tensor.element_size();
  return {tensor.dtype(), tensor.data() + offset * size, tensor.stride(dim) * size};
}

// All the elements of a dense tensor, in memory order.
inline Lane lane_of(const Tensor& tensor) { return {tensor.dtype(), tensor.data(), tensor.element_size()}; }

}  // namespace wick::ops
