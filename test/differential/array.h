// Tensors as the tester holds them: row-major, and with doubles for the elements of every dtype.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "wick/wick.h"

namespace wick::differential {

struct Array {
  wick_dtype dtype = WICK_FLOAT32;
  std::vector<int64_t> sizes;
  std::vector<double> elements;  // Two for each complex number.
};

bool is_floating(wick_dtype dtype);  // Complex numbers count.
int64_t count_of(const std::vector<int64_t>& sizes);

// Between numbers and the bytes of `dtype`.
std::string encode(wick_dtype dtype, const std::vector<double>& elements);
std::vector<double> decode(wick_dtype dtype, const void* bytes, int64_t count);

std::string text_of(double number);
std::string text_of(const std::vector<int64_t>& sizes);

}  // namespace wick::differential
