// The arena holds, each part aligned: the Model and its LoadedMethods, the shared buffers, for each method its
// numbers and its own memory, and at the end what they all use in turn.
#include "api/firmware/model.h"

#include <algorithm>
#include <new>

#include "runtime/registry.h"

namespace wick::firmware {
namespace {

// Counted in pointers, because a host cannot take the sizeof another target's types.
constexpr uint32_t kModelWords = 96;
constexpr uint32_t kMethodWords = 40;
static_assert(sizeof(Model) <= kModelWords * sizeof(void*) && sizeof(LoadedMethod) <= kMethodWords * sizeof(void*));
static_assert(WICK_FIRMWARE_ALIGNMENT == kAlignment);

uint64_t header_bytes(const Program& program, uint32_t pointer_bytes) {
  const uint64_t words = kModelWords + uint64_t{kMethodWords} * program.method_count();
  return aligned(words * pointer_bytes, alignment_for(pointer_bytes));
}

uint64_t number_bytes(const Plan& plan, uint32_t alignment) {
  return aligned(uint64_t{sizeof(int64_t)} * plan.outline().outputs.size(), alignment);
}

ConstBytes bytes_of(const wick_firmware_file& file) {
  return {static_cast<const std::byte*>(file.data), file.data != nullptr ? file.size : 0};
}

}  // namespace

Status Model::open_data(std::span<const wick_firmware_file> files, Diagnostic& error) {
  WICK_REQUIRE(error, files.size() <= kMaxDataFiles, kLimitExceeded, "{} .ptd files are over the limit of {}",
               files.size(), kMaxDataFiles);
  for (size_t i = 0; i < files.size(); ++i) WICK_TRY(open_data_file(bytes_of(files[i]), data_files_[i], error));
  return files.empty() ? Status::kOk : data_.emplace().use({data_files_, files.size()}, error);
}

Status Model::open(const wick_firmware_file& program, Diagnostic& error) {
  WICK_TRY(program_.open(bytes_of(program), error, data_ ? &*data_ : nullptr));
  instance_.emplace(program_, linked_operators());
  return Status::kOk;
}

Status measure_arena(const Instance& instance, uint32_t pointer_bytes, uint64_t& arena_size, Diagnostic& error) {
  const uint32_t alignment = alignment_for(pointer_bytes);
  uint64_t lent = 0;
  arena_size = header_bytes(instance.program(), pointer_bytes) + aligned(instance.shared_bytes(), alignment);
  for (Index i = 0; i < instance.program().method_count(); ++i) {
    FilePlan plan;
    Footprint footprint;
    WICK_TRY(plan.open(instance.program(), i, error));
    WICK_TRY(measure(plan, instance, {.pointer_bytes = pointer_bytes}, footprint, error));
    const uint64_t own = number_bytes(plan, alignment) + footprint.total() - footprint.lendable();
    arena_size = std::min(arena_size + own, Needs::kTooMuch);
    lent = std::max(lent, footprint.lendable());
  }
  arena_size += lent;
  return Status::kOk;
}

Status Model::load(Diagnostic& error) {
  auto* next = reinterpret_cast<std::byte*>(this);
  const auto take = [&next](uint64_t size) {
    const Bytes part(next, static_cast<size_t>(size));
    next += part.size();
    return part;
  };
  const Bytes header = take(header_bytes(program_, sizeof(void*)));
  methods_ = reinterpret_cast<LoadedMethod*>(header.data() + kModelWords * sizeof(void*));
  WICK_TRY(instance_->attach(take(aligned(instance_->shared_bytes(), kAlignment)), error));
  uint64_t lent = 0;
  for (Index i = 0; i < program_.method_count(); ++i) {
    LoadedMethod& loaded = *new (&methods_[i]) LoadedMethod;
    Footprint footprint;
    WICK_TRY(loaded.plan.open(program_, i, error));
    WICK_TRY(wick::measure(loaded.plan, *instance_, {}, footprint, error));
    loaded.numbers = reinterpret_cast<int64_t*>(take(number_bytes(loaded.plan, kAlignment)).data());
    loaded.memory = take(footprint.total() - footprint.lendable());
    lent = std::max(lent, footprint.lendable());
  }
  lent_ = take(lent);
  for (LoadedMethod& loaded : std::span(methods_, program_.method_count())) {
    WICK_TRY(loaded.method.load(loaded.plan, *instance_, {.bytes = loaded.memory, .lent = lent_}, 1, error));
  }
  return Status::kOk;
}

}  // namespace wick::firmware
