// Resetting, saving and restoring an instance's state.
#include "api/boundary.h"
#include "runtime/host/saved_state.h"

using namespace wick;

namespace {

// Waits for running calls, and keeps new ones out.
class Pause {
 public:
  explicit Pause(wick_instance& instance) : instance_(instance), loading_(instance.loading) {}

  // With `load_all`, methods that were never called are loaded first, since they have state too.
  Status begin(bool load_all, Diagnostic& error) {
    for (Index i = 0; i < std::ssize(instance_.methods); ++i) {
      wick_method* method = instance_.methods[i].get();
      if (load_all) WICK_TRY(api::load_method(instance_, i, method, error));
      if (method != nullptr) running_.emplace_back(method->running);
    }
    return Status::kOk;
  }

 private:
  wick_instance& instance_;
  std::lock_guard<std::mutex> loading_;
  std::vector<std::unique_lock<std::mutex>> running_;
};

std::vector<Bytes> parts_of(wick_instance& instance) {
  std::vector<Bytes> parts = {instance.core.shared()};
  for (const auto& handle : instance.methods) {
    parts.push_back(std::as_writable_bytes(std::span(&handle->method.random_state(), 1)));
    parts.insert(parts.end(), handle->state.begin(), handle->state.end());
  }
  return parts;
}

uint64_t fingerprint_of(const wick_instance& instance) {
  return fingerprint_of(instance.loaded->bytes, instance.loaded->program);
}

}  // namespace

wick_status wick_instance_reset(wick_instance* instance, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, instance);
    Pause pause(*instance);
    WICK_TRY(pause.begin(false, diagnostic));
    for (const auto& handle : instance->methods) {
      if (handle == nullptr) continue;
      handle->method.reset();
      handle->method.random_state() = instance->options.seed;
      handle->has_outputs = false;
    }
    return instance->core.reset_shared(diagnostic);
  });
}

wick_status wick_instance_save_state(wick_instance* instance, void* buffer, size_t capacity, size_t* size,
                                     wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, instance);
    WICK_NOT_NULL(diagnostic, size);
    Pause pause(*instance);
    WICK_TRY(pause.begin(true, diagnostic));
    const std::vector<Bytes> parts = parts_of(*instance);
    *size = saved_size(parts);
    if (buffer == nullptr) return Status::kOk;
    WICK_REQUIRE(diagnostic, *size <= capacity, kInvalidInput, "the state takes {} bytes, but the buffer has {}", *size,
                 capacity);
    save_state(fingerprint_of(*instance), parts, {static_cast<std::byte*>(buffer), *size});
    return Status::kOk;
  });
}

wick_status wick_instance_restore_state(wick_instance* instance, const void* buffer, size_t size, wick_error* error) {
  return api::guarded(error, [&](Diagnostic& diagnostic) {
    WICK_NOT_NULL(diagnostic, instance);
    WICK_NOT_NULL(diagnostic, buffer);
    Pause pause(*instance);
    WICK_TRY(pause.begin(true, diagnostic));
    return restore_state(fingerprint_of(*instance), parts_of(*instance), {static_cast<const std::byte*>(buffer), size},
                         diagnostic);
  });
}
