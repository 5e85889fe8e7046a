// A loaded .pte file: its methods, and what it stores by key.
#pragma once

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tasks/tokenizer/tokenizer.h"
#include "wick/wick.h"

namespace wick::tasks {

class ModelFile {
 public:
  ModelFile(const wick_source& source, std::span<const wick_source> data_files, const wick_options* options);

  bool has(const char* name) const;
  wick_method* method(const char* name) const;

  // Each is empty if the file lacks the key. The texts lie in the file.
  std::vector<int64_t> integers(const char* key) const;
  std::vector<std::string_view> texts(const char* key) const;
  std::optional<int64_t> integer(const char* key) const;
  std::optional<std::string_view> text(const char* key) const;

  // "chat", "transcribe", or nothing for a file from another exporter. Fails if the file is of a later version.
  std::optional<std::string_view> task() const;
  // Is read on another thread, while the caller loads the methods.
  std::future<std::unique_ptr<const Tokenizer>> tokenizer() const;

  // Fails with WICK_CANCELLED from cancel() until resume(), which any thread may call.
  void run(wick_method* method, std::span<const wick_value> inputs);
  void cancel();
  void resume() { cancelled_ = false; }
  void check_cancelled() const;

 private:
  std::vector<wick_value> values(const char* key) const;

  std::unique_ptr<wick_program, void (*)(wick_program*)> program_{nullptr, wick_program_free};
  std::unique_ptr<wick_instance, void (*)(wick_instance*)> instance_{nullptr, wick_instance_free};
  std::atomic<bool> cancelled_ = false;
  std::atomic<wick_method*> latest_ = nullptr;
};

wick_value tensor_of(wick_dtype dtype, const void* data, std::span<const int64_t> sizes);

}  // namespace wick::tasks
