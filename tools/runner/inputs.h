// Turns files into the values that a method takes.
#pragma once

#include <optional>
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

// A path for each of `values`, from words that are paths in their order and then NAME=PATH in any. Empty for those that
// no word is for. Nothing if no word has a name. A word that is the path of a file has none.
std::optional<std::vector<std::string>> paths_by_name(const std::vector<std::string>& words,
                                                      const std::vector<Output>& values);

// Inputs that are None or strings were fixed at export, so `words` may leave those out. Unless `sample_rate` is 0, WAV
// files must have it.
std::vector<LoadedValue> read_inputs(const std::vector<std::string>& words, const std::vector<Output>& descriptions,
                                     uint32_t sample_rate);

// Tensors of ones at their largest shapes, and all else as traced.
std::vector<LoadedValue> default_inputs(const std::vector<Output>& descriptions);

}  // namespace wick::tools
