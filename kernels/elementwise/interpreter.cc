// Runs a program on each block. Contiguous floats are used where they lie; all else passes through the stack.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numbers>

#include "kernels/elementwise/program.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/interpreter.cc"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace wick::elementwise::HWY_NAMESPACE {
namespace {

using namespace ::wick::HWY_NAMESPACE;
using moves::Patch;
using moves::Patches;

#include "kernels/elementwise/functions-inl.h"
#include "kernels/elementwise/steps-inl.h"

// Long enough to hide the cost of choosing a step's loop, and short enough for a chain to stay in the first cache.
constexpr Index kBlockLength = 512;

class Block {
 public:
  explicit Block(const Patches& patches) : patches_(patches), count_(patches.rows * patches.columns) {}

  void run(const Program& program) {
    const Patch result = patches_.of[0];
    // Only the last step may write to the result, which may lie over an input.
    const bool direct = program.format == Format::kFloat32 && !program.imag && is_packed(result, sizeof(float));
    for (int i = 0; i < program.size; ++i) {
      const Step& step = program.steps[i];
      const bool is_last = direct && i == program.size - 1;
      values_[step.result] = evaluate(step, is_last ? reinterpret_cast<float*>(result.data) : slots_[step.result]);
    }
    if (program.imag) {
      store_complex(values_[program.real], values_[*program.imag]);
    } else if (!direct || values_[program.real].data != reinterpret_cast<float*>(result.data)) {
      store_real(program.format, spelled_out(values_[program.real], slots_[program.real]));
    }
  }

 private:
  static constexpr Index kAll = -1;

  bool is_packed(Patch patch, Index size) const {
    return patch.column_step == size && (patches_.rows == 1 || patch.row_step == patches_.columns * size);
  }
  Patch packed(const void* data, Index size) const { return {data, patches_.columns * size, size}; }
  void move(Patch to, Patch from, Index size) const {
    moves::copy_patch(to, from, patches_.rows, patches_.columns, size);
  }

  static Values repeated(float value, float* slot) {
    for (Index k = 0; k < kUnrolled; ++k) store(splat(value), slot + k * kLanes);
    return {slot, 0};
  }

  const float* spelled_out(Values values, float* room) const {
    if (values.mask == kAll) return values.data;
    cheap<same>(room, count_, values);
    return room;
  }

  HWY_INLINE Values evaluate(const Step& step, float* out) {
    const auto operand = [&](int k) { return values_[step.operands[k]]; };
    switch (step.op) {
      case Op::kLoad:
        return load_array(step, out);
      case Op::kConstant:
        return repeated(step.constant, slots_[step.result]);
      case Op::kToFloat16:
      case Op::kToBFloat16: {
        const Format format = step.op == Op::kToFloat16 ? Format::kFloat16 : Format::kBFloat16;
        moves::narrow(format, spelled_out(operand(0), slots_[step.result]), spare_, count_);
        moves::widen(format, spare_, out, count_);
        return {out, kAll};
      }
      default:
        compute(step.op, out, count_, operand(0), operand(1), operand(2));
        return {out, kAll};
    }
  }

  Values load_array(const Step& step, float* out) {
    Patch from = patches_.of[step.array];
    from.data += step.offset;
    const Index size = size_of(step.format);
    const bool is_float = step.format == Format::kFloat32;
    if (from.column_step == 0 && (patches_.rows == 1 || from.row_step == 0)) {
      float value = 0;
      is_float ? void(value = *reinterpret_cast<const float*>(from.data))
               : moves::widen(step.format, from.data, &value, 1);
      return repeated(value, slots_[step.result]);
    }
    const Index columns = patches_.columns;
    if (is_float && from.row_step == 0 && from.column_step == size && columns >= kUnrolled * kLanes &&
        std::has_single_bit(static_cast<size_t>(columns))) {
      return {reinterpret_cast<const float*>(from.data), columns - 1};
    }
    if (!is_packed(from, size)) {
      const Patch gathered = packed(is_float ? out : spare_, size);
      move(gathered, from, size);
      from = gathered;
    }
    if (is_float) return {reinterpret_cast<const float*>(from.data), kAll};
    moves::widen(step.format, from.data, out, count_);
    return {out, kAll};
  }

  void store_real(Format format, const float* values) {
    const Patch to = patches_.of[0];
    const Index size = size_of(format);
    if (format == Format::kFloat32) return move(to, packed(values, size), size);
    if (is_packed(to, size)) return moves::narrow(format, values, to.data, count_);
    moves::narrow(format, values, spare_, count_);
    move(to, packed(spare_, size), size);
  }

  void store_complex(Values real, Values imag) {
    constexpr Index kSize = 2 * sizeof(float);
    const Patch to = patches_.of[0];
    if (is_packed(to, kSize)) return interleave(reinterpret_cast<float*>(to.data), count_, real, imag);
    interleave(spare_, count_, real, imag);
    move(to, packed(spare_, kSize), kSize);
  }

  HWY_ALIGN float slots_[kMaxSlots][kBlockLength];
  HWY_ALIGN float spare_[2 * kBlockLength];  // Room for a block in any format.
  Values values_[kMaxSlots];                 // By slot. They may lie elsewhere.
  const Patches& patches_;
  Index count_;
};

void run_block(const Program& program, const Patches& patches) { Block(patches).run(program); }

}  // namespace
}  // namespace wick::elementwise::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace wick::elementwise {

void run(const Program& program, moves::PatchLoop& loop, Workers workers) {
  const auto run_one = WICK_DISPATCH(run_block);
  loop.run(workers, HWY_STATIC_DISPATCH(kBlockLength), program.cost,
           [&](const moves::Patches& patches) { run_one(program, patches); });
}

}  // namespace wick::elementwise
#endif
