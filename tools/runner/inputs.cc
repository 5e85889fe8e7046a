#include "tools/runner/inputs.h"

#include <strings.h>

#include <algorithm>

#include "schema/recognize.h"
#include "tools/runner/errors.h"
#include "tools/runner/files.h"
#include "tools/runner/npy.h"
#include "tools/runner/wav.h"

namespace wick::tools {
namespace {

bool has_extension(const std::string& path, const char* extension) {
  const size_t dot = path.rfind('.');
  return dot != std::string::npos && strcasecmp(&path[dot], extension) == 0;
}

bool is_fixed(const Output& description) {
  return description.kind() == WICK_NONE || description.kind() == WICK_STRING;
}

void fit_leading_ones(std::vector<int64_t>& sizes, size_t rank) {
  while (sizes.size() > std::max<size_t>(rank, 1) && sizes.front() == 1) sizes.erase(sizes.begin());
  if (sizes.size() < rank) sizes.insert(sizes.begin(), rank - sizes.size(), 1);
}

LoadedValue decode(const std::string& path, const std::string& file, const Output& description) {
  if (looks_like_npy(file) || (!looks_like_wav(file) && (has_extension(path, ".npy") || has_extension(path, ".npz")))) {
    Array array = parse_npy(file);
    resolve_npy_dtype(array, description.dtype());
    return {WICK_TENSOR, std::move(array)};
  }
  if (has_extension(path, ".wav") || looks_like_wav(file)) {
    Audio audio = parse_wav(file);
    fit_leading_ones(audio.samples.sizes, description.sizes().size());
    return {WICK_TENSOR, std::move(audio.samples), audio.sample_rate};
  }
  if (description.kind() == WICK_STRING) {
    return {WICK_STRING, Array::from_memory(WICK_UINT8, {static_cast<int64_t>(file.size())}, {0}, file)};
  }
  return {description.kind(), at("as raw bytes", [&] {
            return Array::from_memory(description.dtype(), description.sizes(), dim_order(description.raw()), file);
          })};
}

// Raw bytes may start like anything, so a file's kind is guessed only once it has been refused.
LoadedValue decode_or_name(const std::string& path, const std::string& file, const Output& description) {
  try {
    return decode(path, file, description);
  } catch (const Refusal&) {
    const std::optional<schema::FileKind> kind = schema::recognize(file);
    if (!kind || looks_like_npy(file) || looks_like_wav(file)) throw;
    throw Refusal("not a .npy file, a WAV file or raw bytes of the right size, but " + std::string(kind->name) + "; " +
                  std::string(kind->advice));
  }
}

LoadedValue default_input(const Output& description) {
  if (description.kind() == WICK_NONE) return {WICK_NONE};
  return {description.kind(), description.raw().data != nullptr
                                  ? Array::copy_of(description.raw())
                                  : Array::ones(description.dtype(), description.sizes())};
}

}  // namespace

LoadedValue read_value(const std::string& path, const Output& description) {
  if (description.kind() == WICK_NONE) return {WICK_NONE};
  const std::string file = read_file(path);
  return at(path, [&] { return decode_or_name(path, file, description); });
}

std::vector<LoadedValue> read_inputs(const std::vector<std::string>& paths, const std::vector<Output>& descriptions) {
  const size_t fixed = std::count_if(descriptions.begin(), descriptions.end(), is_fixed);
  const bool all_given = paths.size() == descriptions.size();
  if (!all_given && paths.size() + fixed != descriptions.size()) {
    std::string types;
    for (const Output& input : descriptions) {
      if (!is_fixed(input))
        types.append(types.empty() ? ": " : ", ").append(Array{input.dtype(), input.sizes()}.type());
    }
    throw Refusal("the number of input files is " + std::to_string(paths.size()) + ", but the method takes " +
                  std::to_string(descriptions.size() - fixed) + types);
  }
  std::vector<LoadedValue> inputs;
  inputs.reserve(descriptions.size());
  auto path = paths.begin();
  for (const Output& input : descriptions) {
    inputs.push_back(all_given || !is_fixed(input) ? read_value(*path++, input) : default_input(input));
  }
  return inputs;
}

std::vector<LoadedValue> default_inputs(const std::vector<Output>& descriptions) {
  std::vector<LoadedValue> inputs(descriptions.size());
  std::transform(descriptions.begin(), descriptions.end(), inputs.begin(), default_input);
  return inputs;
}

}  // namespace wick::tools
