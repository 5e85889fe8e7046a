#include "tasks/model/model_file.h"

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

constexpr int64_t kVersion = 1;

template <class T>
std::optional<T> first_of(const std::vector<T>& items) {
  return items.empty() ? std::nullopt : std::optional(items[0]);
}

}  // namespace

ModelFile::ModelFile(const wick_source& source, std::span<const wick_source> data_files, const wick_options* options) {
  wick_program* program = nullptr;
  check(wick_program_load, &source, data_files.data(), data_files.size(), &program);
  program_.reset(program);
  wick_instance* instance = nullptr;
  check(wick_instance_create, program, options, &instance);
  instance_.reset(instance);
}

bool ModelFile::has(const char* name) const {
  for (size_t i = 0; i < wick_program_method_count(program_.get()); ++i) {
    if (std::string_view(wick_program_method_name(program_.get(), i)) == name) return true;
  }
  return false;
}

wick_method* ModelFile::method(const char* name) const {
  wick_method* method = nullptr;
  check(wick_instance_method, instance_.get(), name, &method);
  return method;
}

std::vector<wick_value> ModelFile::values(const char* key) const {
  if (!has(key)) return {};
  wick_method* const getter = method(key);
  check(wick_method_run, getter, nullptr, 0);
  std::vector<wick_value> values(wick_method_output_count(getter), {.struct_size = sizeof(wick_value)});
  for (size_t i = 0; i < values.size(); ++i) check(wick_method_output, getter, i, &values[i]);
  std::erase_if(values, [](const wick_value& value) { return value.kind == WICK_NONE; });
  return values;
}

std::vector<int64_t> ModelFile::integers(const char* key) const {
  std::vector<int64_t> integers;
  for (const wick_value& value : values(key)) {
    if (value.dtype != WICK_INT64 || value.rank != 0) fail(WICK_INVALID_FILE, "its ", key, " is not an integer");
    integers.push_back(*static_cast<const int64_t*>(value.data));
  }
  return integers;
}

std::vector<std::string_view> ModelFile::texts(const char* key) const {
  std::vector<std::string_view> texts;
  for (const wick_value& value : values(key)) {
    if (value.kind != WICK_STRING) fail(WICK_INVALID_FILE, "its ", key, " is not a string");
    texts.emplace_back(static_cast<const char*>(value.data), value.sizes[0]);
  }
  return texts;
}

std::optional<int64_t> ModelFile::integer(const char* key) const { return first_of(integers(key)); }
std::optional<std::string_view> ModelFile::text(const char* key) const { return first_of(texts(key)); }

std::optional<std::string_view> ModelFile::task() const {
  const int64_t version = integer("wick_task_version").value_or(kVersion);
  if (version > kVersion) fail(WICK_UNSUPPORTED, "it is of version ", version, ", and this library reads ", kVersion);
  return text("wick_task");
}

std::future<std::unique_ptr<const Tokenizer>> ModelFile::tokenizer() const {
  const std::optional<std::string_view> json = text("tokenizer");
  if (!json) fail(WICK_NOT_FOUND, "it holds no tokenizer. Make the file with `wick convert`, or give a tokenizer.json");
  return std::async([json] { return concerning("its tokenizer", [&] { return Tokenizer::parse(*json); }); });
}

void ModelFile::run(wick_method* method, std::span<const wick_value> inputs) {
  latest_ = method;
  check_cancelled();
  check(wick_method_run, method, inputs.data(), inputs.size());
}

void ModelFile::cancel() {
  cancelled_ = true;
  if (wick_method* const method = latest_) wick_method_cancel(method);
}

void ModelFile::check_cancelled() const {
  if (cancelled_) fail(WICK_CANCELLED, "cancelled");
}

wick_value tensor_of(wick_dtype dtype, const void* data, std::span<const int64_t> sizes) {
  return {.struct_size = sizeof(wick_value),
          .kind = WICK_TENSOR,
          .dtype = dtype,
          .rank = static_cast<int32_t>(sizes.size()),
          .sizes = sizes.data(),
          .data = data};
}

}  // namespace wick::tasks
