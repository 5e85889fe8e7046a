// NumPy's .npy files. Dtypes that NumPy lacks are opaque bytes: V2 is bfloat16, V4 complex32 and V1 any float8.
#pragma once

#include <string>
#include <string_view>

#include "tools/runner/array.h"

namespace wick::tools {

bool looks_like_npy(std::string_view file);

// Versions 1 to 3, in C or Fortran order and either byte order.
Array parse_npy(std::string_view file);

std::string format_npy(const Array& array);

// Some dtypes share a .npy type (int8 and qint8; the float8s). Gives `array` the `wanted` one if it is among them.
void resolve_npy_dtype(Array& array, wick_dtype wanted);

}  // namespace wick::tools
