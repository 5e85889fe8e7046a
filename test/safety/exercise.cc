#include "test/safety/exercise.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>

#include "tools/runner/array.h"
#include "wick/module.h"

namespace wick::fuzz {
namespace {

using tools::Array;

// Low enough that no input takes long.
constexpr uint64_t kMemoryLimit = 4 << 20;
constexpr uint64_t kInstructionLimit = 2000;
constexpr size_t kMostMethods = 4;

bool succeeded(const Result<>& result) {
  insist(result || !result.error().message.empty(), "an error has no message");
  return static_cast<bool>(result);
}

// The first round has ones at the bounds. The second has zeros, and shrinks what is dynamic: the file does not say
// which axes are, so it is the longest.
Array input_for(const Output& description, int round) {
  std::vector<int64_t> sizes = description.sizes();
  if (round == 0) return Array::ones(description.dtype(), sizes);
  if (description.dynamic() && !sizes.empty()) *std::max_element(sizes.begin(), sizes.end()) /= 2;
  return Array::zeros(description.dtype(), sizes);
}

bool call(Module& module, const std::string& method, const std::vector<Output>& descriptions, int round) {
  std::vector<Array> arrays;
  std::vector<Input> inputs;
  arrays.reserve(descriptions.size());
  for (const Output& description : descriptions) {
    if (description.kind() != WICK_TENSOR) {
      inputs.emplace_back(description);
    } else if (description.numel() <= kMemoryLimit) {
      const Array& array = arrays.emplace_back(input_for(description, round));
      inputs.emplace_back(array.dtype, array.bytes.data(), array.sizes);
    }
  }
  const Result<std::vector<Output>> outputs = module.run(method, inputs);
  if (!succeeded(outputs)) return false;
  for (const Output& output : *outputs) {
    if (output.kind() != WICK_NONE) Array::copy_of(output.raw());
  }
  return true;
}

}  // namespace

void insist(bool condition, const char* broken_promise) {
  if (condition) return;
  std::fprintf(stderr, "%s\n", broken_promise);
  std::abort();
}

bool exercise(std::string_view program, const std::vector<std::string_view>& data_files, bool reference) {
  Options options{
      .threads = 1, .reference = reference, .instruction_limit = kInstructionLimit, .memory_limit = kMemoryLimit};
  for (const std::string_view file : data_files) options.data_files.push_back(Source::buffer(file.data(), file.size()));
  const std::string original(program);
  Module module(Source::buffer(program.data(), program.size()), options);
  if (!succeeded(module.status())) return false;

  bool ran = false;
  std::vector<std::string> methods = module.methods();
  methods.resize(std::min(methods.size(), kMostMethods));
  for (const std::string& method : methods) {
    const Result<std::vector<Output>> descriptions = module.describe_inputs(method);
    if (!succeeded(descriptions)) continue;
    for (const auto nesting_of : {wick_method_input_nesting, wick_method_output_nesting}) {
      const char* nesting = nesting_of(*module.method(method));
      insist(nesting == nullptr || std::strlen(nesting) < program.size(), "a text runs past the end of the file");
    }
    for (const int round : {0, 1}) ran |= call(module, method, *descriptions, round);
  }
  if (!ran) return false;
  if (const Result<std::vector<std::byte>> state = module.save_state(); succeeded(state)) {
    insist(succeeded(module.restore_state(state->data(), state->size())), "an instance refuses its own state");
  }
  succeeded(module.reset());
  insist(program == original, "the program's bytes were written to");
  return true;
}

}  // namespace wick::fuzz
