#include "runtime/value.h"

#include <bit>

namespace wick {

static_assert(sizeof(Value) == 16);

Value::Value(Scalar scalar)
    : kind_(scalar.kind()), integer_(scalar.is_double() ? std::bit_cast<int64_t>(scalar.real_) : scalar.integer_) {}

Scalar Value::scalar() const {
  if (kind_ == Kind::kDouble) return std::bit_cast<double>(integer_);
  return kind_ == Kind::kBool ? Scalar(integer_ != 0) : Scalar(integer_);
}

void write(Diagnostic& diagnostic, Kind kind) {
  static constexpr const char* kNames[] = {"None",  "int",     "bool",   "float",    "Tensor",   "str",
                                           "int[]", "float[]", "bool[]", "Tensor[]", "Tensor?[]"};
  diagnostic.add_text(kNames[static_cast<int>(kind)]);
}

void write(Diagnostic& diagnostic, Scalar scalar) {
  if (scalar.is_double()) return write(diagnostic, scalar.to<double>());
  if (scalar.kind() == Kind::kBool) return write(diagnostic, scalar.to<bool>());
  write(diagnostic, scalar.to<int64_t>());
}

void write(Diagnostic& diagnostic, IntList list) {
  diagnostic.add_text("[");
  for (Index i = 0; i < list.size(); ++i) diagnostic.add(i == 0 ? "{}" : ", {}", list[i]);
  diagnostic.add_text("]");
}

}  // namespace wick
