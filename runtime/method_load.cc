// Lays a method out in its memory.
#include <algorithm>
#include <cstring>
#include <new>

#include "runtime/method.h"

namespace wick {
namespace {

static_assert(sizeof(Tensor) == kTensorWords * sizeof(void*) && sizeof(Index) == sizeof(void*));

template <class T>
T* take(std::byte*& next, uint64_t count) {
  T* const array = reinterpret_cast<T*>(next);
  next += static_cast<size_t>(count) * sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer.
  return array;
}

}  // namespace

Method::~Method() {
  while (loaded_delegates_ > 0) delegates_[--loaded_delegates_]->release();
}

Status Method::load(const Plan& plan, const Instance& instance, Memory memory, int workers, Diagnostic& error) {
  const Plan::Outline& outline = plan.outline();
  Footprint footprint;
  WICK_TRY(measure(plan, instance, {.workers = workers}, footprint, error));
  const uint64_t own = footprint.total() - footprint.lendable();
  if (memory.lent.empty() && own <= memory.bytes.size()) memory.lent = memory.bytes.subspan(static_cast<size_t>(own));
  WICK_REQUIRE(error, own <= memory.bytes.size() && footprint.lendable() <= memory.lent.size(), kOutOfMemory,
               "{} needs {} bytes, but was given {}", outline.name, footprint.total(), memory.bytes.size());
  WICK_REQUIRE(error, reinterpret_cast<uintptr_t>(memory.bytes.data()) % kAlignment == 0, kInvalidInput,
               "memory must be aligned to {}", kAlignment);
  WICK_REQUIRE(error, !instance.shares_buffers_with(plan) || !instance.shared().empty(), kInvalidInput,
               "the shared buffers have no memory");
  plan_ = &plan;
  instance_ = &instance;

  std::byte* next = memory.bytes.data();
  values_ = take<Value>(next, outline.values);
  arenas_ = take<std::byte*>(next, outline.arena_sizes.size() + 1);
  operators_ = take<const Operator*>(next, outline.operators);
  delegates_ = take<Delegate*>(next, outline.delegates);
  kept_ = take<std::byte*>(next, outline.instructions + 1);
  tensors_ = next;

  const Bytes rest = memory.bytes.first(static_cast<size_t>(own)).subspan(static_cast<size_t>(footprint.tables));
  const Bytes kept = rest.last(static_cast<size_t>(footprint.kept));
  own_arenas_ = rest.first(rest.size() - kept.size());
  scratch_ = memory.lent.subspan(static_cast<size_t>(footprint.transient), static_cast<size_t>(footprint.scratch));
  next = own_arenas_.data();
  for (uint32_t arena = 1; arena < outline.arena_sizes.size(); ++arena) {
    const auto size = static_cast<uint64_t>(std::max<int64_t>(outline.arena_sizes[arena], 0));
    arenas_[arena] = instance.shares(arena)        ? instance.shared().data()
                     : outline.is_transient(arena) ? memory.lent.data()
                                                   : take<std::byte>(next, arena_bytes(size, kAlignment));
  }
  arenas_[0] = next;
  // A mutable buffer without a stored value looks like any activation, and models expect it to start as zeros.
  if (!memory.zeroed) std::fill(rest.begin(), rest.end(), std::byte{0});

  for (Index i = 0; i < outline.operators; ++i) operators_[i] = plan.operator_at(i, instance.operators());
  build_values(true);
  place_kept_bytes(kept, workers);
  return load_delegates(error);
}

void Method::reset() {
  std::fill(own_arenas_.begin(), own_arenas_.end(), std::byte{0});
  random_state_ = 0;
  build_values(true);
}

Bytes Method::memory_of(Index index) {
  if (values_disturbed_) build_values(false);
  Tensor& tensor = values_[index].tensor();
  return {tensor.data(), static_cast<size_t>(View(tensor.layout(), nullptr).nbytes())};
}

void Method::build_values(bool with_first_values) {
  std::byte* next_tensor = tensors_;
  std::byte* next_unplanned = arenas_[0];
  for (Index i = 0; i < plan_->outline().values; ++i) {
    ValueSpec spec;
    Diagnostic unused;
    static_cast<void>(plan_->value(i, spec, unused));  // measure() has decoded it before.
    if (spec.value.is_tensor()) {
      const TensorSpec& tensor = spec.tensor;
      const std::byte* data = tensor.data;
      if (tensor.storage == Storage::kUnplanned) {
        data = take<std::byte>(next_unplanned, arena_bytes(tensor.nbytes, kAlignment));
      } else if (tensor.storage == Storage::kPlanned) {
        std::byte* const place = arenas_[tensor.arena] + tensor.offset;
        if (with_first_values && tensor.data != nullptr && !instance_->shares(tensor.arena)) {
          std::memcpy(place, tensor.data, static_cast<size_t>(tensor.nbytes));
        }
        data = place;
      }
      void* const home = take<Tensor>(next_tensor, 1);
      auto* const storage = take<Index>(next_tensor, 2 * tensor.layout.bounds.size());
      spec.value = Value(*new (home) Tensor(tensor.layout, data, tensor.storage != Storage::kConstant, storage));
    }
    new (&values_[i]) Value(spec.value);
  }
  values_disturbed_ = false;
}

void Method::place_kept_bytes(Bytes kept, int workers) {
  kept_[0] = kept.data();
  for (Index i = 0; i < plan_->outline().instructions; ++i) {
    const Instruction instruction = plan_->instruction(i);
    Needs needs({.workers = workers});
    if (instruction.type == Instruction::kOperator && operators_[instruction.subject]->prepare != nullptr) {
      operators_[instruction.subject]->prepare(needs, Arguments(*this, instruction.arguments));
    }
    // A prepare function that asks for more than it did in measure() gets only what there is.
    kept_[i + 1] = kept_[i] + std::min<uint64_t>(needs.kept_bytes(), kept.data() + kept.size() - kept_[i]);
  }
}

Status Method::load_delegates(Diagnostic& error) {
  for (Index& i = loaded_delegates_; i < plan_->outline().delegates; ++i) {
    DelegateSpec spec;
    WICK_TRY(plan_->delegate(i, spec, error));
    if (const Status status = instance_->find_backend(spec.backend)->load(spec, this, delegates_[i], error);
        status != Status::kOk) {
      WICK_SAY(error.prefix("{}: {} delegate {}: ", plan_->outline().name, spec.backend, i));
      return status;
    }
  }
  return Status::kOk;
}

}  // namespace wick
