// Unsigned fields of up to eight bytes in file headers.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace wick::tools {

inline uint64_t read_little_endian(std::string_view field) {
  uint64_t value = 0;
  for (size_t i = 0; i < field.size(); ++i) value |= uint64_t{static_cast<uint8_t>(field[i])} << (8 * i);
  return value;
}

inline void append_little_endian(std::string& file, uint64_t value, size_t width) {
  for (size_t i = 0; i < width; ++i) file.push_back(static_cast<char>(value >> (8 * i)));
}

}  // namespace wick::tools
