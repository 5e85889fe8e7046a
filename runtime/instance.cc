#include "runtime/instance.h"

#include <algorithm>
#include <cstring>

#include "runtime/file_plan.h"

namespace wick {

Instance::Instance(const Program& program, Registry operators, std::span<Backend* const> backends)
    : program_(program), operators_(operators), backends_(backends) {
  if (program.file().root == nullptr) return;  // Plans that were built in memory need no file.
  int64_t size = 0;
  int users = 0;
  for (Index method = 0; method < program.method_count(); ++method) {
    const auto* arenas = program.file().root->methods()->Get(method)->arena_sizes();
    if (schema::size_of(arenas) <= kSharedArena || !schema::is_aligned(arenas)) continue;
    const int64_t own = arenas->Get(kSharedArena);
    if (own <= 0) continue;
    if (users++ > 0 && own != size) return;
    size = own;
  }
  if (users > 1) shared_size_ = static_cast<uint64_t>(size);
}

bool Instance::shares_buffers_with(const Plan& plan) const {
  const auto sizes = plan.outline().arena_sizes;
  return shared_size_ != 0 && sizes.size() > kSharedArena && sizes[kSharedArena] > 0;
}

Status Instance::attach(Bytes memory, Diagnostic& error) {
  WICK_REQUIRE(error, memory.size() >= shared_bytes(), kOutOfMemory, "shared buffers need {} bytes, but {} were given",
               shared_bytes(), memory.size());
  shared_ = memory.first(static_cast<size_t>(shared_size_));
  return reset_shared(error);
}

// Any method may be the one that stores a buffer's first value.
Status Instance::reset_shared(Diagnostic& error) const {
  if (shared_.empty()) return Status::kOk;
  std::memset(shared_.data(), 0, shared_.size());
  for (Index method = 0; method < program_.method_count(); ++method) {
    FilePlan plan;
    WICK_TRY(plan.open(program_, method, error));
    for (Index i = 0; shares_buffers_with(plan) && i < plan.outline().values; ++i) {
      ValueSpec spec;
      WICK_TRY(plan.value(i, spec, error));
      const TensorSpec& tensor = spec.tensor;
      if (tensor.storage != Storage::kPlanned || !shares(tensor.arena) || tensor.data == nullptr) continue;
      WICK_TRY(check_placement(tensor, plan.outline().arena_sizes, error));
      std::memcpy(shared_.data() + tensor.offset, tensor.data, static_cast<size_t>(tensor.nbytes));
    }
  }
  return Status::kOk;
}

Backend* Instance::find_backend(std::string_view id) const {
  for (Backend* backend : backends_) {
    if (backend->id() == id) return backend;
  }
  return nullptr;
}

Status check_placement(const TensorSpec& tensor, std::span<const int64_t> arena_sizes, Diagnostic& error) {
  WICK_REQUIRE(error, tensor.arena != 0 && tensor.arena < arena_sizes.size(), kInvalidFile, "there is no arena {}",
               tensor.arena);
  const auto size = static_cast<uint64_t>(std::max<int64_t>(arena_sizes[tensor.arena], 0));
  const auto alignment = static_cast<uint32_t>(std::min<Index>(element_size(tensor.layout.dtype), 8));
  WICK_REQUIRE(
      error, tensor.offset <= size && tensor.nbytes <= size - tensor.offset && (tensor.offset & (alignment - 1)) == 0,
      kInvalidFile, "{} bytes at {} are misaligned or outside an arena of {}", tensor.nbytes, tensor.offset, size);
  return Status::kOk;
}

}  // namespace wick
