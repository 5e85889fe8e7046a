// Wick for C++17 and later. Header-only, over the C API, and without exceptions:
//
//   wick::Module module("model.pte");
//   std::vector<float> wave(16000);
//   auto outputs = module.run({wick::Input(wave.data(), {1, 16000})});
//   if (!outputs) return fail(outputs.error().message);
//   std::vector<float> scores = (*outputs)[0].to_vector<float>();
#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "wick/wick.h"

namespace wick {
inline namespace v1 {

struct Error {
  wick_status status = WICK_OK;
  std::string message;
};

// A value, or the reason that there is none. Test it before using it.
template <class T = void>
class Result;

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return error_.status == WICK_OK; }
  const Error& error() const { return error_; }

 private:
  Error error_;
};

template <class T>
class [[nodiscard]] Result : public Result<void> {
 public:
  Result(T value) : value_(std::move(value)) {}
  Result(Error error) : Result<void>(std::move(error)) {}

  T& operator*() { return value_; }
  const T& operator*() const { return value_; }
  T* operator->() { return &value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_{};
};

template <class T>
constexpr wick_dtype dtype_of() {
  if constexpr (std::is_same_v<T, bool>) {
    return WICK_BOOL;
  } else if constexpr (std::is_integral_v<T> && std::is_signed_v<T>) {
    return sizeof(T) == 1 ? WICK_INT8 : sizeof(T) == 2 ? WICK_INT16 : sizeof(T) == 4 ? WICK_INT32 : WICK_INT64;
  } else if constexpr (std::is_integral_v<T>) {
    return sizeof(T) == 1 ? WICK_UINT8 : sizeof(T) == 2 ? WICK_UINT16 : sizeof(T) == 4 ? WICK_UINT32 : WICK_UINT64;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return sizeof(T) == 4 ? WICK_FLOAT32 : WICK_FLOAT64;
  } else {
    static_assert(std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>, "no such dtype");
    return sizeof(T) == 8 ? WICK_COMPLEX64 : WICK_COMPLEX128;
  }
}

// An output or a description. It owns nothing; see wick_method_output for how long it is valid.
class Output {
 public:
  explicit Output(const wick_value& value, const char* name = "") : value_(value), name_(name) {}

  const wick_value& raw() const { return value_; }
  std::string name() const { return name_; }  // See wick_method_input_name.
  wick_kind kind() const { return value_.kind; }
  wick_dtype dtype() const { return value_.dtype; }
  bool dynamic() const { return value_.dynamic != 0; }
  std::vector<int64_t> sizes() const { return {value_.sizes, value_.sizes + value_.rank}; }
  size_t numel() const {
    size_t count = value_.kind == WICK_NONE ? 0 : 1;
    for (int32_t d = 0; d < value_.rank; ++d) count *= static_cast<size_t>(value_.sizes[d]);
    return count;
  }

  // Empty unless this is a string.
  std::string to_string() const {
    return value_.kind == WICK_STRING && numel() > 0 ? std::string(static_cast<const char*>(value_.data), numel()) : "";
  }

  // A row-major copy. Empty if T is not the dtype; for a dtype that has no C++ type, use wick_value_copy.
  template <class T>
  std::vector<T> to_vector() const {
    // std::vector<bool> has no data().
    using Stored = std::conditional_t<std::is_same_v<T, bool>, uint8_t, T>;
    std::vector<Stored> elements(dtype_of<T>() == value_.dtype ? numel() : 0);
    if (wick_value_copy(&value_, elements.data(), elements.size() * sizeof(Stored), nullptr) != WICK_OK) return {};
    if constexpr (std::is_same_v<T, bool>) {
      return std::vector<bool>(elements.begin(), elements.end());
    } else {
      return elements;
    }
  }

 private:
  wick_value value_;
  const char* name_;
};

// An input. It borrows a tensor's elements until the call returns.
class Input {
 public:
  // Row-major unless `strides`, which count elements, are given.
  Input(wick_dtype dtype, const void* data, std::vector<int64_t> sizes, std::vector<int64_t> strides = {})
      : dtype_(dtype), data_(data), sizes_(std::move(sizes)), strides_(std::move(strides)) {}
  template <class T>
  Input(const T* data, std::vector<int64_t> sizes) : Input(dtype_of<T>(), data, std::move(sizes)) {}
  // An earlier call's output, or a description that has data.
  Input(const Output& output) : Input(output.dtype(), output.raw().data, output.sizes()) {
    kind_ = output.kind();
    if (output.raw().strides != nullptr) strides_.assign(output.raw().strides, output.raw().strides + sizes_.size());
  }
  // Plain numbers, and None.
  Input(bool flag) : kind_(WICK_NUMBER), dtype_(WICK_BOOL) { number_.flag = flag; }
  template <class Integer, std::enable_if_t<std::is_integral_v<Integer>, int> = 0>
  Input(Integer integer) : kind_(WICK_NUMBER), dtype_(WICK_INT64) {
    number_.integer = static_cast<int64_t>(integer);
  }
  Input(double real) : kind_(WICK_NUMBER), dtype_(WICK_FLOAT64) { number_.real = real; }
  Input(std::nullopt_t) : kind_(WICK_NONE) {}
  template <class T>
  Input(const T* without_sizes) = delete;

  // Points into this object. Strides that do not match the sizes give a rank of -1, which a call refuses.
  wick_value raw() const {
    const bool consistent = strides_.empty() || strides_.size() == sizes_.size();
    wick_value value{};
    value.struct_size = sizeof(value);
    value.kind = kind_;
    value.dtype = dtype_;
    value.rank = consistent ? static_cast<int32_t>(sizes_.size()) : -1;
    value.sizes = sizes_.data();
    value.strides = strides_.empty() ? nullptr : strides_.data();
    value.data = kind_ == WICK_NUMBER && data_ == nullptr ? &number_ : data_;
    return value;
  }

 private:
  wick_kind kind_ = WICK_TENSOR;
  wick_dtype dtype_ = WICK_UINT8;
  const void* data_ = nullptr;
  std::vector<int64_t> sizes_;
  std::vector<int64_t> strides_;
  union {
    int64_t integer;
    double real;
    bool flag;
  } number_{};
};

// Where a .pte or .ptd file is; wick_source says what each way promises.
class Source {
 public:
  Source(std::string path, uint64_t offset = 0, uint64_t size = 0)
      : path_(std::move(path)), offset_(offset), size_(size) {}
  Source(const char* path) : Source(std::string(path != nullptr ? path : "")) {}
  static Source buffer(const void* data, size_t size) { return {-1, data, 0, size}; }
  static Source descriptor(int fd, uint64_t offset = 0, uint64_t size = 0) { return {fd, nullptr, offset, size}; }

  wick_source raw() const {
    return {sizeof(wick_source), fd_, path_ ? path_->c_str() : nullptr, data_, offset_, size_};
  }

 private:
  Source(int fd, const void* data, uint64_t offset, uint64_t size)
      : fd_(fd), data_(data), offset_(offset), size_(size) {}

  std::optional<std::string> path_;
  int fd_ = -1;
  const void* data_ = nullptr;
  uint64_t offset_;
  uint64_t size_;
};

// See wick_options.
struct Options {
  std::vector<Source> data_files;
  int threads = 0;
  bool reference = false;
  uint64_t instruction_limit = 0;
  uint64_t memory_limit = 0;
  uint64_t rank_limit = 0;
  uint64_t seed = 0;
  wick_precision precision = WICK_PRECISION_FLOAT32;
};

// A program and one instance of it. If loading fails, status() and every later call give that error.
class Module {
 public:
  explicit Module(const Source& source, const Options& options = {}) : status_(load(source, options)) {}

  const Result<>& status() const { return status_; }

  std::vector<std::string> methods() const {
    std::vector<std::string> names(wick_program_method_count(program_.get()));
    for (size_t i = 0; i < names.size(); ++i) names[i] = wick_program_method_name(program_.get(), i);
    return names;
  }

  // Loads the method now instead of at its first call, and gives its handle for the C API.
  Result<wick_method*> method(const std::string& name = "forward") const {
    wick_method* method = nullptr;
    if (Result<> found = call(wick_instance_method, instance_.get(), name.c_str(), &method); !found)
      return found.error();
    return method;
  }

  // Why the method runs as written, and so slowly. Empty if it does not; see wick_method_fallback_reason.
  Result<std::string> fallback_reason(const std::string& name = "forward") const {
    const Result<wick_method*> found = method(name);
    if (!found) return found.error();
    const char* reason = wick_method_fallback_reason(*found);
    return std::string(reason != nullptr ? reason : "");
  }

  Result<std::vector<Output>> describe_inputs(const std::string& name = "forward") const {
    return list(name, wick_method_input_name, wick_method_describe_input);
  }
  Result<std::vector<Output>> describe_outputs(const std::string& name = "forward") const {
    return list(name, wick_method_output_name, wick_method_describe_output);
  }

  Result<std::vector<Output>> run(const std::vector<Input>& inputs) { return run("forward", inputs); }
  Result<std::vector<Output>> run(const std::string& name, const std::vector<Input>& inputs) {
    return run_by(wick_method_run, name, inputs);
  }

  // For loops that copy nothing: see wick_method_input_place and wick_method_run_in_place.
  Result<void*> input_place(size_t index, const std::string& name = "forward") {
    const Result<wick_method*> found = method(name);
    if (!found) return found.error();
    void* data = nullptr;
    if (Result<> placed = call(wick_method_input_place, *found, index, &data); !placed) return placed.error();
    return data;
  }
  Result<std::vector<Output>> run_in_place(const std::vector<Input>& inputs, const std::vector<wick_buffer>& buffers,
                                           const std::string& name = "forward") {
    return run_by(wick_method_run_in_place, name, inputs, buffers.data(), buffers.size());
  }

  // Inputs and outputs by name. Inputs that were None at export may be left out.
  Result<std::map<std::string, Output>> run_named(const std::vector<std::pair<std::string, Input>>& inputs) {
    return run_named("forward", inputs);
  }
  Result<std::map<std::string, Output>> run_named(const std::string& name,
                                                  const std::vector<std::pair<std::string, Input>>& inputs) {
    const Result<wick_method*> found = method(name);
    if (!found) return found.error();
    std::vector<const char*> names;
    std::vector<wick_value> values;
    for (const auto& [key, input] : inputs) {
      names.push_back(key.c_str());
      values.push_back(input.raw());
    }
    if (Result<> ran = call(wick_method_run_named, *found, names.data(), values.data(), values.size()); !ran)
      return ran.error();
    const Result<std::vector<Output>> outputs = list(name, wick_method_output_name, wick_method_output);
    if (!outputs) return outputs.error();
    std::map<std::string, Output> by_name;
    for (const Output& output : *outputs) by_name.emplace(output.name(), output);
    return by_name;
  }

  // What the file stores by key, such as "sample_rate": one value, or one for each item of a list. This runs the
  // methods that hold them, so it is a call like any other.
  Result<std::map<std::string, std::vector<Output>>> metadata() {
    if (!status_) return status_.error();
    std::map<std::string, std::vector<Output>> entries;
    for (size_t i = 0; i < wick_program_method_count(program_.get()); ++i) {
      if (wick_program_method_is_metadata(program_.get(), i) == 0) continue;
      const std::string key = wick_program_method_name(program_.get(), i);
      Result<std::vector<Output>> values = run(key, {});
      if (!values) return values.error();
      entries.emplace(key, std::move(*values));
    }
    return entries;
  }

  // For another thread, while run() is in progress.
  void cancel(const std::string& name = "forward") {
    if (const Result<wick_method*> found = method(name)) wick_method_cancel(*found);
  }

  Result<> reset() { return call(wick_instance_reset, instance_.get()); }

  Result<std::vector<std::byte>> save_state() const {
    size_t size = 0;
    Result<> saved = call(wick_instance_save_state, instance_.get(), nullptr, size_t{0}, &size);
    std::vector<std::byte> state(size);
    if (saved) saved = call(wick_instance_save_state, instance_.get(), state.data(), state.size(), &size);
    if (!saved) return saved.error();
    return state;
  }

  Result<> restore_state(const void* state, size_t size) {
    return call(wick_instance_restore_state, instance_.get(), state, size);
  }

 private:
  struct Free {
    void operator()(wick_program* program) const { wick_program_free(program); }
    void operator()(wick_instance* instance) const { wick_instance_free(instance); }
  };

  template <class Function, class... Arguments>
  static Result<> check(Function function, Arguments... arguments) {
    wick_error error;
    const wick_status status = function(arguments..., &error);
    return status == WICK_OK ? Result<>() : Error{status, error.message};
  }

  template <class Function, class... Arguments>
  Result<> call(Function function, Arguments... arguments) const {
    return status_ ? check(function, arguments...) : status_;
  }

  template <class Function, class... Arguments>
  Result<std::vector<Output>> run_by(Function function, const std::string& name, const std::vector<Input>& inputs,
                                     Arguments... arguments) {
    const Result<wick_method*> found = method(name);
    if (!found) return found.error();
    std::vector<wick_value> values;
    values.reserve(inputs.size());
    for (const Input& input : inputs) values.push_back(input.raw());
    if (Result<> ran = call(function, *found, values.data(), values.size(), arguments...); !ran) return ran.error();
    return list(name, wick_method_output_name, wick_method_output);
  }

  Result<> load(const Source& source, const Options& options) {
    std::vector<wick_source> data_files;
    data_files.reserve(options.data_files.size());
    for (const Source& file : options.data_files) data_files.push_back(file.raw());
    const wick_source file = source.raw();
    wick_program* program = nullptr;
    if (Result<> loaded = check(wick_program_load, &file, data_files.data(), data_files.size(), &program); !loaded)
      return loaded;
    program_.reset(program);

    const wick_options raw{sizeof(raw),
                           options.threads,
                           options.reference ? 1U : 0U,
                           options.instruction_limit,
                           options.memory_limit,
                           options.rank_limit,
                           options.seed,
                           options.precision,
                           0};
    wick_instance* instance = nullptr;
    Result<> created = check(wick_instance_create, program, &raw, &instance);
    instance_.reset(instance);
    return created;
  }

  Result<std::vector<Output>> list(const std::string& name, const char* (*name_of)(const wick_method*, size_t),
                                   wick_status (*get)(const wick_method*, size_t, wick_value*, wick_error*)) const {
    const Result<wick_method*> found = method(name);
    if (!found) return found.error();
    std::vector<Output> values;
    for (size_t i = 0; name_of(*found, i) != nullptr; ++i) {
      wick_value value{};
      value.struct_size = sizeof(value);
      if (Result<> got = call(get, *found, i, &value); !got) return got.error();
      values.emplace_back(value, name_of(*found, i));
    }
    return values;
  }

  std::unique_ptr<wick_program, Free> program_;
  std::unique_ptr<wick_instance, Free> instance_;
  Result<> status_;
};

}  // namespace v1
}  // namespace wick
