#include "portable_ops/support/convert.h"

#include <algorithm>
#include <concepts>
#include <cstring>

#include "kernels/small_float.h"
#include "kernels/strided.h"
#include "runtime/value.h"

namespace wick::ops {
namespace {

// A file or a caller may put any byte in a bool tensor, which a C++ bool must never see.
struct StoredBool {
  uint8_t byte;
};

// To the compute type of the stored type.
template <class Compute, class Stored>
Compute widen(Stored value) {
  if constexpr (std::same_as<Stored, StoredBool>) {
    return value.byte != 0 ? 1 : 0;
  } else if constexpr (std::same_as<Stored, ComplexHalf>) {
    return {static_cast<float>(value.real), static_cast<float>(value.imag)};
  } else {
    return static_cast<Compute>(value);
  }
}

// From any compute type.
template <class Stored, class Compute>
Stored narrow(Compute value) {
  if constexpr (std::same_as<Stored, StoredBool>) {
    if constexpr (std::same_as<Compute, double>) return {Scalar(value).to<bool>()};
    return {value != Compute{}};
  } else if constexpr (std::same_as<Stored, ComplexHalf>) {
    const auto parts = narrow<Complex64>(value);
    return {Half(parts.real()), Half(parts.imag())};
  } else if constexpr (ComplexNumber<Stored> && ComplexNumber<Compute>) {
    return static_cast<Stored>(value);
  } else if constexpr (ComplexNumber<Stored>) {
    return float_cast<RealOf<Stored>>(value);
  } else if constexpr (ComplexNumber<Compute>) {
    return narrow<Stored>(value.real());
  } else if constexpr (std::is_class_v<Stored>) {
    return Stored(float_cast<float>(value));
  } else if constexpr (std::integral<Stored> && std::floating_point<Compute>) {
    if constexpr (std::same_as<Stored, uint64_t>) {
      if (value >= 0x1p63 && value < 0x1p64) return static_cast<Stored>(value);
    }
    constexpr bool kThroughInt32 = std::is_signed_v<Stored> && sizeof(Stored) <= 4;
    return static_cast<Stored>(truncate_to<std::conditional_t<kThroughInt32, int32_t, int64_t>>(value));
  } else {
    return float_cast<Stored>(value);
  }
}

using Converter = void (*)(Lane to, Lane from, Index count);

template <class To, class From, To (*kCast)(From)>
void cast_each(Lane to, Lane from, Index count) {
  for (Index i = 0; i < count; ++i) {
    *reinterpret_cast<To*>(to.data + i * to.step) = kCast(*reinterpret_cast<const From*>(from.data + i * from.step));
  }
}

// Python numbers and the operators' own variables come in these four, whatever the build's mask says.
constexpr DtypeSet kConvertible =
    kBuiltDtypes | ScalarType::kBool | ScalarType::kInt64 | ScalarType::kFloat32 | ScalarType::kFloat64;

// What `choose` gives for the stored and the compute type of `dtype`; null if that is not in kAmong.
template <DtypeSet kAmong, class Choose>
Converter choose_for(ScalarType dtype, Choose choose) {
  switch (dtype) {
#define WICK_CASE(name, Stored, Compute)                                                              \
  case ScalarType::name:                                                                              \
    if constexpr (kAmong.has(ScalarType::name)) return choose.template operator()<Stored, Compute>(); \
    break
    WICK_CASE(kBool, StoredBool, int64_t);
    WICK_CASE(kUInt8, uint8_t, int64_t);
    WICK_CASE(kUInt16, uint16_t, int64_t);
    WICK_CASE(kUInt32, uint32_t, int64_t);
    WICK_CASE(kUInt64, uint64_t, uint64_t);
    WICK_CASE(kInt8, int8_t, int64_t);
    WICK_CASE(kInt16, int16_t, int64_t);
    WICK_CASE(kInt32, int32_t, int64_t);
    WICK_CASE(kInt64, int64_t, int64_t);
    WICK_CASE(kFloat8E5M2, Float8E5M2, float);
    WICK_CASE(kFloat8E4M3Fn, Float8E4M3Fn, float);
    WICK_CASE(kFloat8E5M2Fnuz, Float8E5M2Fnuz, float);
    WICK_CASE(kFloat8E4M3Fnuz, Float8E4M3Fnuz, float);
    WICK_CASE(kFloat16, Half, float);
    WICK_CASE(kBFloat16, BFloat16, float);
    WICK_CASE(kFloat32, float, float);
    WICK_CASE(kFloat64, double, double);
    WICK_CASE(kComplex32, ComplexHalf, Complex64);
    WICK_CASE(kComplex64, Complex64, Complex64);
    WICK_CASE(kComplex128, Complex128, Complex128);
#undef WICK_CASE
    default:
      break;
  }
  return nullptr;
}

Converter widener(ScalarType from) {
  return choose_for<kConvertible>(from, []<class Stored, class Compute>() -> Converter {
    return cast_each<Compute, Stored, widen<Compute, Stored>>;
  });
}

template <class Compute>
Converter narrower_from(ScalarType to) {
  // The rare dtypes are only reached from float, which is how PyTorch rounds to them too.
  constexpr DtypeSet kRare = kFloat8s | ScalarType::kFloat16 | ScalarType::kBFloat16;
  return choose_for < std::same_as<Compute, float>
             ? kConvertible
             : kConvertible - kRare > (to, []<class Stored, class>() -> Converter {
                 return cast_each<Stored, Compute, narrow<Stored, Compute>>;
               });
}

Converter narrower(ScalarType to, ScalarType from) {
  using enum ScalarType;
  if (from == kFloat32) return narrower_from<float>(to);
  if (from == kInt64) return narrower_from<int64_t>(to);
  if (from == kFloat64) return narrower_from<double>(to);
  if (!(kBuiltDtypes & computed_as<Complex64>()).empty() && from == kComplex64) return narrower_from<Complex64>(to);
  if (kBuiltDtypes.has(kComplex128) && from == kComplex128) return narrower_from<Complex128>(to);
  if (kBuiltDtypes.has(kUInt64) && from == kUInt64) return narrower_from<uint64_t>(to);
  return nullptr;
}

// Not inlined, so that a direct conversion does not pay for the block. It can nest, at the bottom of firmware's stack.
[[gnu::noinline]] void convert_through(ScalarType between, Lane to, Lane from, Index count) {
  alignas(16) std::byte block[sizeof(void*) == 8 ? kBlockBytes : kBlockBytes / 4];
  const Lane middle(between, block, element_size(between));
  const Index block_length = std::ssize(block) / middle.step;
  for (Index done = 0; done < count; done += block_length) {
    const Index length = std::min(count - done, block_length);
    convert(middle, from.from(done), length);
    convert(to.from(done), middle, length);
  }
}

}  // namespace

void convert(Lane to, Lane from, Index count) {
  if (count <= 0) return;
  if (to.dtype == from.dtype) {
    return copy_run({.count = count, .data = {to.data, from.data}, .step = {to.step, from.step}},
                    element_size(to.dtype));
  }
  ScalarType between = compute_type(from.dtype);
  Converter direct = nullptr;
  if (to.dtype == between) {
    direct = widener(from.dtype);
  } else if (from.dtype == between) {
    direct = narrower(to.dtype, between);
    between = ScalarType::kFloat32;
  }
  if (direct != nullptr) return direct(to, from, count);
  if (between == from.dtype || between == to.dtype || !kNumbers.has(from.dtype)) return;
  convert_through(between, to, from, count);
}

}  // namespace wick::ops
