// A method that is ready to run, in memory that the caller owns. It serves one call at a time.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "runtime/footprint.h"
#include "runtime/instance.h"
#include "runtime/plan.h"

namespace wick {

// Sees each operator and delegate run.
class Observer {
 public:
  virtual void before() = 0;
  virtual void after(Index instruction, std::string_view name, const Arguments& arguments) = 0;

 protected:
  ~Observer() = default;
};

struct RunOptions {
  static constexpr uint64_t kDefaultInstructionLimit = 100'000'000;

  Workers workers;  // No more of them than the method was loaded for.
  uint64_t instruction_limit = kDefaultInstructionLimit;
  const std::atomic<bool>* cancelled = nullptr;  // Read before each instruction.
  Observer* observer = nullptr;
};

class Method final : private ValueTable {
 public:
  struct Memory {
    Bytes bytes;          // Aligned to kAlignment, and as many as measure() says.
    bool zeroed = false;  // Spares fresh pages from being touched.
    // If it is given, the footprint's lendable() bytes are here, aligned too, and `bytes` needs only the rest. They
    // hold nothing between calls, so methods that never run at once may all have the same.
    Bytes lent;
  };

  Method() = default;
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  ~Method();

  // Call it once. The plan, the instance and the memory must outlive the method.
  Status load(const Plan& plan, const Instance& instance, Memory memory, int workers, Diagnostic& error);

  // Checks all inputs, copies them and runs. They may have any strides, but must not lie in the method's memory,
  // except exactly where input() has them.
  Status run(std::span<const Value> inputs, const RunOptions& options, Diagnostic& error) {
    return run(
        inputs.size(), [inputs](size_t position) { return inputs[position]; }, options, error);
  }
  // For a caller that has room for only one View. Each input is used before the next is asked for.
  Status run(size_t input_count, FunctionRef<Value(size_t)> input, const RunOptions& options, Diagnostic& error);

  // Puts the state back as it was at load, except for shared buffers, which are the instance's.
  void reset();

  // Where a call copies that input to. A caller may fill it just before the call, and pass it.
  const Value& input(Index position);

  const Plan& plan() const { return *plan_; }
  // The last call's, until the next one starts. Outputs may be inputs, constants or each other.
  const Value& output(Index position) const { return values_[plan_->outline().outputs[position]]; }
  const Value& value(Index index) const { return values_[index]; }
  // Where a state tensor lives, whatever the last call did to the value table.
  Bytes memory_of(Index index);
  uint64_t& random_state() { return random_state_; }

 private:
  Value& at(Index index) override { return values_[index]; }

  void build_values(bool with_first_values);
  void place_kept_bytes(Bytes kept, int workers);
  Status load_delegates(Diagnostic& error);
  std::string_view name_of(const Instruction& instruction) const;

  Status set_inputs(size_t count, FunctionRef<Value(size_t)> input, Workers workers, Diagnostic& error);
  Status execute(const RunOptions& options, Diagnostic& error);
  Status call(Index at, const Instruction& instruction, const RunOptions& options, Diagnostic& error);

  const Plan* plan_ = nullptr;
  const Instance* instance_ = nullptr;
  Value* values_ = nullptr;
  std::byte** arenas_ = nullptr;  // Entry 0 is where the unplanned tensors start.
  const Operator** operators_ = nullptr;
  Delegate** delegates_ = nullptr;
  std::byte** kept_ = nullptr;  // An instruction's bytes end where the next one's start.
  std::byte* tensors_ = nullptr;
  Bytes own_arenas_;
  Bytes scratch_;
  Index loaded_delegates_ = 0;
  uint64_t random_state_ = 0;
  bool values_disturbed_ = false;  // By a move, or by a loop that ended early.
};

}  // namespace wick
