#include "test/differential/array.h"

#include <cstdio>
#include <cstring>
#include <stdexcept>
#include <type_traits>

#include "kernels/small_float.h"

namespace wick::differential {
namespace {

// Calls `visit` with a number of the type that `dtype` is made of.
template <class Visit>
void with_type(wick_dtype dtype, const Visit& visit) {
  switch (dtype) {
    case WICK_BOOL:
    case WICK_UINT8:
      return visit(uint8_t{});
    case WICK_INT8:
      return visit(int8_t{});
    case WICK_INT32:
      return visit(int32_t{});
    case WICK_INT64:
      return visit(int64_t{});
    case WICK_FLOAT16:
      return visit(Half{});
    case WICK_BFLOAT16:
      return visit(BFloat16{});
    case WICK_FLOAT32:
    case WICK_COMPLEX64:
      return visit(float{});
    case WICK_FLOAT64:
      return visit(double{});
    default:
      throw std::logic_error(std::string("the tester does not know ") + wick_dtype_name(dtype));
  }
}

// The 16-bit floats convert only from and to float.
template <class T>
using Native = std::conditional_t<std::is_class_v<T>, float, T>;

}  // namespace

bool is_floating(wick_dtype dtype) { return (dtype >= WICK_FLOAT16 && dtype < WICK_BOOL) || dtype == WICK_BFLOAT16; }

int64_t count_of(const std::vector<int64_t>& sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) count *= size;
  return count;
}

std::string encode(wick_dtype dtype, const std::vector<double>& elements) {
  std::string bytes;
  with_type(dtype, [&]<class T>(T) {
    bytes.resize(elements.size() * sizeof(T));
    for (size_t i = 0; i < elements.size(); ++i) {
      const T element(static_cast<Native<T>>(elements[i]));
      std::memcpy(&bytes[i * sizeof(T)], &element, sizeof(T));
    }
  });
  return bytes;
}

std::vector<double> decode(wick_dtype dtype, const void* bytes, int64_t count) {
  std::vector<double> elements(count * (dtype == WICK_COMPLEX64 ? 2 : 1));
  with_type(dtype, [&]<class T>(T) {
    for (size_t i = 0; i < elements.size(); ++i) {
      elements[i] = static_cast<double>(static_cast<Native<T>>(static_cast<const T*>(bytes)[i]));
    }
  });
  return elements;
}

std::string text_of(double number) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.7g", number);
  return text;
}

std::string text_of(const std::vector<int64_t>& sizes) {
  std::string text;
  for (const int64_t size : sizes) text += (text.empty() ? "" : ", ") + std::to_string(size);
  return "[" + text + "]";
}

}  // namespace wick::differential
