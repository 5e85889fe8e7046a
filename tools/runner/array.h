// A tensor that owns its elements: what the tools read from files, compare, print and write.
#pragma once

#include <complex>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "wick/wick.h"

namespace wick::tools {

struct Array {
  wick_dtype dtype = WICK_FLOAT32;
  std::vector<int64_t> sizes;
  std::vector<char> bytes;  // Row-major.

  // Refuses sizes whose bytes could not be counted.
  static size_t byte_count(wick_dtype dtype, const std::vector<int64_t>& sizes);
  static Array zeros(wick_dtype dtype, std::vector<int64_t> sizes);
  static Array ones(wick_dtype dtype, std::vector<int64_t> sizes);
  static Array copy_of(const wick_value& value);
  // From dense elements whose dimensions are stored in `order`, outermost first.
  static Array from_memory(wick_dtype dtype, const std::vector<int64_t>& sizes, const std::vector<size_t>& order,
                           std::string_view memory);

  // The inverse of from_memory.
  std::string to_memory(const std::vector<size_t>& order) const;
  wick_value view(wick_kind kind = WICK_TENSOR) const;
  size_t numel() const { return bytes.size() / wick_dtype_size(dtype); }
  bool is_complex() const { return dtype == WICK_COMPLEX32 || dtype == WICK_COMPLEX64 || dtype == WICK_COMPLEX128; }
  bool is_inexact() const;
  // Rounds integers above 2^53; text() does not.
  std::complex<double> number(size_t index) const;
  std::string text(size_t index) const;
  // Such as "float32[1, 3]".
  std::string type() const;

  bool operator==(const Array&) const = default;
};

// The dimensions of a description, from the outermost in memory to the innermost.
std::vector<size_t> dim_order(const wick_value& description);

}  // namespace wick::tools
