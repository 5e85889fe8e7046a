// Turns files into the values that a method takes.
#pragma once

#include <string>
#include <vector>

#include "tools/runner/array.h"
#include "wick/module.h"

namespace wick::tools {

struct LoadedValue {
  wick_kind kind = WICK_TENSOR;
  Array array;
  uint32_t sample_rate = 0;  // Set if it came from a WAV file.
};

// Reads a .npy, WAV or raw file as the value that `description` asks for. Whether it fits is for the method to say.
LoadedValue read_value(const std::string& path, const Output& description);

// Inputs that are None or strings were fixed at export, so `paths` may leave all of those out.
std::vector<LoadedValue> read_inputs(const std::vector<std::string>& paths, const std::vector<Output>& descriptions);

// Tensors of ones at their largest shapes, and all else as traced.
std::vector<LoadedValue> default_inputs(const std::vector<Output>& descriptions);

}  // namespace wick::tools
