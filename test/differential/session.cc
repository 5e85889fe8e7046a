#include "test/differential/session.h"

namespace wick::differential {

Session::Session(const std::string& file, bool reference, int threads) {
  const wick_source source{.struct_size = sizeof(source), .data = file.data(), .size = file.size()};
  const wick_options options{.struct_size = sizeof(options), .threads = threads, .reference = reference};
  wick_program* program = nullptr;
  if (wick_program_load(&source, nullptr, 0, &program, &error_) == WICK_OK &&
      wick_instance_create(program, &options, &instance_, &error_) == WICK_OK) {
    wick_instance_method(instance_, "forward", &method_, &error_);
  }
  wick_program_free(program);
}

Session::~Session() { wick_instance_free(instance_); }

Outcome Session::run(const std::vector<Array>& inputs) {
  if (method_ == nullptr) return {error_.message};
  std::vector<std::string> bytes(inputs.size());
  std::vector<wick_value> values(inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    bytes[i] = encode(inputs[i].dtype, inputs[i].elements);
    values[i] = {.struct_size = sizeof(wick_value),
                 .dtype = inputs[i].dtype,
                 .rank = static_cast<int32_t>(inputs[i].sizes.size()),
                 .sizes = inputs[i].sizes.data(),
                 .data = bytes[i].data()};
  }
  if (wick_method_run(method_, values.data(), values.size(), &error_) != WICK_OK) return {error_.message};

  Outcome outcome;
  for (size_t i = 0; i < wick_method_output_count(method_); ++i) {
    wick_value value{.struct_size = sizeof(value)};
    if (wick_method_output(method_, i, &value, &error_) != WICK_OK) return {error_.message};
    const std::vector<int64_t> sizes(value.sizes, value.sizes + value.rank);
    std::string dense(count_of(sizes) * wick_dtype_size(value.dtype), '\0');
    if (wick_value_copy(&value, dense.data(), dense.size(), &error_) != WICK_OK) return {error_.message};
    outcome.outputs.push_back({value.dtype, sizes, decode(value.dtype, dense.data(), count_of(sizes))});
  }
  return outcome;
}

void Session::observe(wick_observer observer, void* user_data) {
  if (method_ != nullptr) wick_method_observe(method_, observer, user_data, &error_);
}

std::string Session::fallback_reason() const {
  const char* reason = method_ == nullptr ? nullptr : wick_method_fallback_reason(method_);
  return reason == nullptr ? "" : reason;
}

}  // namespace wick::differential
