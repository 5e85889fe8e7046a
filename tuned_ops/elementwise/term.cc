#include "tuned_ops/elementwise/term.h"

#include <algorithm>

#include "portable_ops/support/promotion.h"

namespace wick::tuned {
namespace {

using elementwise::Format;
using elementwise::Op;
using enum ScalarType;

// Loading these may round, which is right only on the way to a float.
constexpr DtypeSet kWiderThanFloat = kInt32 | kInt64 | kFloat64;

std::optional<Format> format_of(ScalarType dtype) {
  // By Format.
  static constexpr ScalarType kDtypes[] = {kBool,     kUInt8, kInt8,    kInt16, kFloat16,
                                           kBFloat16, kInt32, kFloat32, kInt64, kFloat64};
  const auto* found = std::find(std::begin(kDtypes), std::end(kDtypes), dtype == kComplex64 ? kFloat32 : dtype);
  return found != std::end(kDtypes) ? std::optional(static_cast<Format>(found - kDtypes)) : std::nullopt;
}

}  // namespace

std::optional<Term> Term::load(Builder& builder, int array, const Tensor& tensor) {
  const std::optional<Format> format = format_of(tensor.dtype());
  if (!format) return std::nullopt;
  Term term{tensor.dtype(), builder.load(array, *format)};
  if (term.dtype == kComplex64) term.imag = builder.load(array, *format, sizeof(float));
  term.stand_for(tensor);
  return term;
}

std::optional<Term> Term::constant(Builder& builder, Scalar value, const Tensor& like) {
  if (!format_of(like.dtype()) || like.dtype() == kComplex64) return std::nullopt;
  Term term{like.dtype(), builder.constant(value.to<float>())};
  term.stand_for(like);
  return term;
}

Term Term::number(Builder& builder, Scalar value) {
  return {.dtype = value.dtype(), .real = builder.constant(value.to<float>()), .standing = kNumber, .single = true};
}

void Term::stand_for(const Tensor& tensor) {
  standing = tensor.rank() > 0 ? kTensor : kRankZero;
  single = tensor.numel() == 1;
}

std::optional<Term> Term::to(ScalarType wanted) const {
  if (wanted == dtype) return *this;
  if (dtype == kComplex64 || !format_of(wanted)) return std::nullopt;
  Term cast = *this;
  cast.dtype = wanted;
  if (wanted == kComplex64) {
    cast.imag = real.builder->constant(0);
  } else if (wanted == kFloat16 || wanted == kBFloat16) {
    cast.real = apply(wanted == kFloat16 ? Op::kToFloat16 : Op::kToBFloat16, real);
  } else if (wanted == kBool && dtype != kFloat64) {
    cast.real = apply(Op::kUnequal, real, 0.F);
  } else if (wanted != kFloat32) {
    if (kWiderThanFloat.has(dtype)) return std::nullopt;
    cast.unfinished = true;
  }
  return cast;
}

bool Term::finish(elementwise::Program& program) const {
  const std::optional<Format> format = format_of(dtype);
  // A wide value that was only loaded would come back rounded.
  if (!format || (kWiderThanFloat.has(dtype) && !unfinished)) return false;
  return real.builder->finish(*format, real, dtype == kComplex64 ? std::optional(imag) : std::nullopt, program);
}

ScalarType result_type(std::initializer_list<const Term*> terms) {
  const ScalarType first = (*terms.begin())->dtype;
  const auto is_alike = [&](const Term* term) { return term->dtype == first && term->standing != Term::kNumber; };
  if (std::all_of(terms.begin(), terms.end(), is_alike)) return first;

  // Only their dtypes and standings matter.
  static constexpr Index kOne[] = {1};
  View stand_ins[3];
  const Tensor* given[3] = {};
  for (size_t i = 0; i < terms.size(); ++i) {
    const Term& term = *terms.begin()[i];
    if (term.standing == Term::kNumber) {
      stand_ins[i] = ops::Number(term.dtype == kFloat64 ? Scalar(0.0)
                                 : term.dtype == kBool  ? Scalar(false)
                                                        : Scalar(0));
    } else {
      stand_ins[i] = View(term.dtype, nullptr, Shape(kOne, term.standing == Term::kTensor ? 1 : 0));
    }
    given[i] = &stand_ins[i];
  }
  return ops::result_type({given[0], given[1], given[2]});
}

}  // namespace wick::tuned
