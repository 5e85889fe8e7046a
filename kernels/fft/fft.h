// Discrete Fourier transforms of every line along one axis of an array, in n log n at every length and with no heap.
// Complex numbers are pairs of reals, the real part first.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/index.h"
#include "kernels/workers.h"

namespace wick::fft {

// "Half" is the first length / 2 + 1 bins of a real signal's spectrum, of which the others are mirror images.
enum class Kind : uint8_t { kForward, kInverse, kRealToHalf, kRealToFull, kHalfToReal };

constexpr bool is_complex(Kind kind) { return kind == Kind::kForward || kind == Kind::kInverse; }
constexpr bool reads_reals(Kind kind) { return kind == Kind::kRealToHalf || kind == Kind::kRealToFull; }
constexpr bool writes_reals(Kind kind) { return kind == Kind::kHalfToReal; }
constexpr Index half_bins(Index length) { return length / 2 + 1; }
constexpr Index input_count(Kind kind, Index length) { return kind == Kind::kHalfToReal ? half_bins(length) : length; }
constexpr Index output_count(Kind kind, Index length) { return kind == Kind::kRealToHalf ? half_bins(length) : length; }

// What a result is divided by. The numbers are PyTorch's.
enum class Normalization : uint8_t { kNone, kByRootOfLength, kByLength };

// The memory that a transform needs, in complex numbers.
struct Extent {
  int64_t tables;
  int64_t buffer;  // Each of the two that a line moves between.
};

// For one length, or with `or_shorter` for the worst one up to it: 251 needs more than 256.
Extent extent_of(Kind kind, int32_t length, bool or_shorter);

struct Memory {
  int64_t* built_for;  // Zero at first. It lasts as long as the tables, and tells when they must be built again.
  void* tables;
  void* work;  // Aligned for the widest vector.
};

// The input and the output either do not overlap or are the same array.
struct Job {
  Kind kind;
  Normalization normalization;
  Index length;  // At least 1; of the real signal, if there is one.
  int axis;
  std::span<const Index> sizes;  // The one at `axis` is ignored.
  const void* input;
  const Index* input_strides;  // In elements, whether real or complex.
  void* output;
  const Index* output_strides;
};

// One implementation in one precision.
struct Engine {
  int complex_bytes;
  int64_t (*work_size)(int64_t buffer, int workers);  // In complex numbers, from Extent::buffer.
  void (*run)(const Job& job, const Memory& memory, Workers workers);
};

extern const Engine kPlainFloat;
extern const Engine kPlainDouble;

}  // namespace wick::fft
