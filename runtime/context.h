// What an operator is given besides its arguments: a place for errors, threads, and the memory that it asked for.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/workers.h"
#include "runtime/status.h"
#include "runtime/tensor.h"

namespace wick {

// Of all memory that the core hands out: a cache line on 64-bit hosts.
constexpr uint32_t alignment_for(uint32_t pointer_bytes) { return pointer_bytes == 8 ? 64 : 16; }
inline constexpr uint32_t kAlignment = alignment_for(sizeof(void*));

// The machine that a method's memory is counted for, which need not be this one.
struct Target {
  uint32_t pointer_bytes = sizeof(void*);
  int workers = 1;
};

// Collects what one instruction asks for at load. Use fixed-width types for T, so that a host can count for firmware.
class Needs {
 public:
  // More than any machine has. Sums stop here instead of overflowing.
  static constexpr uint64_t kTooMuch = uint64_t{1} << 56;

  explicit Needs(Target target) : target_(target) {}

  // Each of these matches one call of the same name on the Context, with at most the same count.
  template <class T>
  void scratch(int64_t count) {
    add(scratch_, count, sizeof(T), 1);
  }
  template <class T>
  void scratch_per_worker(int64_t count) {
    add(scratch_, count, sizeof(T), target_.workers);
  }
  template <class T>
  void kept(int64_t count) {
    add(kept_, count, sizeof(T), 1);
  }

  int workers() const { return target_.workers; }
  uint64_t scratch_bytes() const { return scratch_; }
  uint64_t kept_bytes() const { return kept_; }

 private:
  void add(uint64_t& total, int64_t count, uint32_t size, int copies) const;

  Target target_;
  uint64_t scratch_ = 0;
  uint64_t kept_ = 0;
};

// One array for each worker, on separate cache lines.
template <class T>
struct PerWorker {
  T* operator[](int worker) const { return reinterpret_cast<T*>(first + worker * step); }

  std::byte* first = nullptr;
  size_t step = 0;
};

class Context {
 public:
  Context(Diagnostic& error, Workers workers, Bytes scratch, Bytes kept, uint64_t& random_state)
      : error(error), workers(workers), scratch_(scratch), kept_(kept), random_state_(random_state) {}

  // Uninitialised memory until the operator returns. A copy of the Context gives back what it took when it ends.
  template <class T>
  Status scratch(T*& array, int64_t count) {
    return take_array(scratch_, array, count);
  }
  template <class T>
  Status scratch_per_worker(PerWorker<T>& arrays, int64_t count) {
    return take(scratch_, count, sizeof(T), workers.count(), arrays.first, arrays.step);
  }
  // The instruction's own memory, for tables: zeros at load, and then as the last call left it. It is not state.
  template <class T>
  Status kept(T*& array, int64_t count) {
    return take_array(kept_, array, count);
  }

  // From the method's generator, which starts from the same seed at each load and reset.
  uint64_t random_bits();

  Diagnostic& error;
  Workers workers;

 private:
  template <class T>
  Status take_array(Bytes& from, T*& array, int64_t count) {
    PerWorker<T> taken;
    const Status status = take(from, count, sizeof(T), 1, taken.first, taken.step);
    array = taken[0];
    return status;
  }
  Status take(Bytes& from, int64_t count, uint32_t size, int copies, std::byte*& first, size_t& step);

  Bytes scratch_;
  Bytes kept_;
  uint64_t& random_state_;
};

}  // namespace wick

// Refuses an operator's arguments unless the condition holds: WICK_CHECK(ctx, k >= 0, "k is {}, but ...", k);
#define WICK_CHECK(ctx, condition, ...) WICK_REQUIRE((ctx).error, condition, kInvalidArgument, __VA_ARGS__)
