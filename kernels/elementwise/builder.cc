// Collects the steps of a program, and gives each value a slot.
#include <algorithm>
#include <bit>
#include <cstring>
#include <span>
#include <utility>

#include "kernels/elementwise/program.h"
#include "kernels/small_float.h"

namespace wick::elementwise {
namespace {

size_t operand_count(Op op) { return op <= Op::kConstant ? 0 : op < Op::kPow ? 1 : op < Op::kSelect ? 2 : 3; }
std::span<const uint8_t> operands_of(const Step& step) { return {step.operands, operand_count(step.op)}; }

// In quarters of what Workers calls a simple operation.
Index cost_of(Op op) { return op >= Op::kSqrt && op <= Op::kAtan2 ? 12 : 1; }

bool are_equal(const Step& a, const Step& b) {
  return a.op == b.op && std::equal(a.operands, a.operands + 3, b.operands) && a.array == b.array &&
         a.offset == b.offset && std::bit_cast<uint32_t>(a.constant) == std::bit_cast<uint32_t>(b.constant);
}

}  // namespace

Real Builder::add(const Step& step) {
  const auto at =
      std::find_if(steps_, steps_ + size_, [&](const Step& other) { return are_equal(other, step); }) - steps_;
  if (at == kMaxSteps) {
    overflowed_ = true;
    return {this};
  }
  if (at == size_) steps_[size_++] = step;
  return {this, static_cast<uint8_t>(at)};
}

Real Builder::load(int array, Format format, int offset) {
  return add({.op = Op::kLoad,
              .array = static_cast<uint8_t>(array),
              .format = format,
              .offset = static_cast<uint8_t>(offset)});
}

Real Builder::constant(float value) { return add({.op = Op::kConstant, .constant = value}); }

Real Builder::apply(Op op, Real a, Real b, Real c) {
  if (const Step& given = steps_[a.step]; given.op == Op::kConstant) {
    if (op == Op::kToFloat16) return constant(static_cast<float>(Half(given.constant)));
    if (op == Op::kToBFloat16) return constant(static_cast<float>(BFloat16(given.constant)));
  }
  for (const auto& [product, addend] : {std::pair(a, b), std::pair(b, a)}) {
    const Step& factors = steps_[product.step];
    if (op == Op::kAdd && factors.op == Op::kMultiply)
      return add({.op = Op::kMultiplyAdd, .operands = {factors.operands[0], factors.operands[1], addend.step}});
  }
  return add({.op = op, .operands = {a.step, b.step, c.step}});
}

bool Builder::finish(Format format, Real real, std::optional<Real> imag, Program& program) const {
  if (overflowed_) return false;
  // The store rounds anyway.
  const Op last = steps_[real.step].op;
  if ((format == Format::kFloat16 && last == Op::kToFloat16) ||
      (format == Format::kBFloat16 && last == Op::kToBFloat16)) {
    real.step = steps_[real.step].operands[0];
  }

  int uses[kMaxSteps] = {};
  ++uses[real.step];
  if (imag) ++uses[imag->step];
  for (int i = size_ - 1; i >= 0; --i) {
    if (uses[i] == 0) continue;
    for (const uint8_t operand : operands_of(steps_[i])) ++uses[operand];
  }

  uint8_t slots[kMaxSteps];
  uint32_t taken = 0;
  Index cost = 2;
  program.size = 0;
  for (int i = 0; i < size_; ++i) {
    if (uses[i] == 0) continue;
    // A result never takes the slot of an operand, which may hold one value for the whole block.
    const int slot = std::countr_one(taken);
    if (slot == kMaxSlots) return false;
    taken |= 1U << slot;
    Step& step = program.steps[program.size++] = steps_[i];
    step.result = slots[i] = static_cast<uint8_t>(slot);
    for (size_t k = 0; k < operand_count(step.op); ++k) {
      const uint8_t operand = steps_[i].operands[k];
      step.operands[k] = slots[operand];
      if (--uses[operand] == 0) taken &= ~(1U << slots[operand]);
    }
    cost += cost_of(step.op);
  }
  program.cost = divide_up(cost, 4);
  program.format = format;
  program.real = slots[real.step];
  program.imag = imag ? std::optional(slots[imag->step]) : std::nullopt;
  return true;
}

}  // namespace wick::elementwise
