#include "test/differential/session.h"

#include <algorithm>
#include <functional>

namespace wick::differential {
namespace {

size_t bytes_of(const wick_value& value) {
  return count_of(std::vector(value.sizes, value.sizes + value.rank)) * wick_dtype_size(value.dtype);
}

// `lent` gets the outputs.
wick_status run_in_place(wick_method* method, std::vector<wick_value>& inputs, std::vector<std::string>& lent,
                         wick_error* error) {
  wick_value described{.struct_size = sizeof(described)};
  for (size_t i = 0; i < inputs.size(); ++i) {
    void* place = nullptr;
    if (wick_method_describe_input(method, i, &described, error) != WICK_OK ||
        !std::is_sorted(described.strides, described.strides + described.rank, std::greater<>()) ||
        std::count(described.sizes, described.sizes + described.rank, 1) > 0 ||
        bytes_of(inputs[i]) > bytes_of(described) || wick_method_input_place(method, i, &place, error) != WICK_OK) {
      continue;
    }
    std::copy_n(static_cast<const char*>(inputs[i].data), bytes_of(inputs[i]), static_cast<char*>(place));
    inputs[i].data = place;
  }
  lent.resize(wick_method_output_count(method));
  std::vector<wick_buffer> buffers(lent.size());
  for (size_t i = 0; i < lent.size(); ++i) {
    if (wick_method_describe_output(method, i, &described, error) != WICK_OK || described.kind != WICK_TENSOR) continue;
    lent[i].assign(bytes_of(described) + 16, '\xff');
    buffers[i] = {lent[i].data(), lent[i].size()};
  }
  return wick_method_run_in_place(method, inputs.data(), inputs.size(), buffers.data(), buffers.size(), error);
}

}  // namespace

Session::Session(const std::string& file, bool reference, int threads) : is_reference_(reference) {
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
  std::vector<std::string> lent;
  const wick_status status = is_in_place_ ? run_in_place(method_, values, lent, &error_)
                                          : wick_method_run(method_, values.data(), values.size(), &error_);
  is_in_place_ = !is_in_place_ && !is_reference_;
  if (status != WICK_OK) return {error_.message};

  Outcome outcome;
  for (size_t i = 0; i < wick_method_output_count(method_); ++i) {
    wick_value value{.struct_size = sizeof(value)};
    if (wick_method_output(method_, i, &value, &error_) != WICK_OK) return {error_.message};
    const std::vector<int64_t> sizes(value.sizes, value.sizes + value.rank);
    std::string dense(count_of(sizes) * wick_dtype_size(value.dtype), '\0');
    if (wick_value_copy(&value, dense.data(), dense.size(), &error_) != WICK_OK) return {error_.message};
    if (i < lent.size() && value.kind == WICK_TENSOR) dense = lent[i];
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
