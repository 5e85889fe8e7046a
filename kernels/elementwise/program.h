// Programs that compute one array from several, element by element. All arithmetic is in float32: a truth value is 0 or
// 1, and a complex number is two values. One interpreter runs them a block at a time, so that a single operator and a
// fused chain are the same code, and what lies between the steps of a chain never leaves the cache.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/moves/moves.h"

namespace wick::elementwise {

using moves::Format;

// Each treats NaN, infinities and signed zeros as PyTorch does. They are grouped by their number of operands.
enum class Op : uint8_t {
  kLoad,
  kConstant,

  kNegate,
  kAbs,
  kFloor,
  kRound,  // Halves go to even.
  kToFloat16,
  kToBFloat16,
  kSqrt,  // From here to kAtan2, steps are costly.
  kExp,
  kExpm1,
  kLog,
  kLog2,
  kLog10,
  kLog1p,
  kSin,
  kCos,
  kTanh,
  kErf,
  kSigmoid,
  kSilu,
  kGelu,
  kGeluTanh,

  kPow,
  kHypot,
  kAtan2,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMaximum,
  kMinimum,
  kEqual,
  kUnequal,
  kLess,
  kAtMost,

  kSelect,       // The second operand where the first is not 0, and else the third.
  kMultiplyAdd,  // Rounds twice, as the two steps that it stands for do.
};

inline constexpr int kMaxSteps = 96;
inline constexpr int kMaxSlots = 16;  // Blocks in which values wait for their last use.

struct Step {
  Op op;
  uint8_t result;       // A slot.
  uint8_t operands[3];  // Slots.
  uint8_t array;        // A load reads `format` from `offset` bytes into each element of this array.
  Format format;
  uint8_t offset;
  float constant;
};

struct Program {
  int size;
  Index cost;  // Of one element, as Workers counts.
  Format format;
  uint8_t real;  // The slots of the result.
  std::optional<uint8_t> imag;
  Step steps[kMaxSteps];
};

class Builder;

// A value in a program that is being built.
struct Real {
  Builder* builder = nullptr;
  uint8_t step = 0;
};

// Equal steps are added once. It allocates nothing, and is quick enough to build a short program at each call.
class Builder {
 public:
  // Array 0 is the result, so the inputs count from 1.
  Real load(int array, Format format, int offset = 0);
  Real constant(float value);
  Real apply(Op op, Real a, Real b = {}, Real c = {});

  // Leaves out the steps that the result does not need. False if there are too many steps or values. A complex result
  // is stored as pairs of float32.
  bool finish(Format format, Real real, std::optional<Real> imag, Program& program) const;

 private:
  Real add(const Step& step);

  int size_ = 0;
  bool overflowed_ = false;
  Step steps_[kMaxSteps];  // Their operands are the numbers of steps.
};

inline Real operator-(Real a) { return a.builder->apply(Op::kNegate, a); }
inline Real apply(Op op, Real a, Real b = {}) { return a.builder->apply(op, a, b); }
inline Real apply(Op op, Real a, float b) { return apply(op, a, a.builder->constant(b)); }
inline Real select(Real condition, Real a, Real b) { return a.builder->apply(Op::kSelect, condition, a, b); }

#define WICK_REAL_OPERATOR(sign, op)                                         \
  inline Real operator sign(Real a, Real b) { return apply(Op::op, a, b); }  \
  inline Real operator sign(Real a, float b) { return apply(Op::op, a, b); } \
  inline Real operator sign(float a, Real b) { return apply(Op::op, b.builder->constant(a), b); }
WICK_REAL_OPERATOR(+, kAdd)
WICK_REAL_OPERATOR(-, kSubtract)
WICK_REAL_OPERATOR(*, kMultiply)
WICK_REAL_OPERATOR(/, kDivide)
WICK_REAL_OPERATOR(<, kLess)
#undef WICK_REAL_OPERATOR

// The result may lie exactly over an input of the same layout.
void run(const Program& program, moves::PatchLoop& loop, Workers workers);

}  // namespace wick::elementwise
