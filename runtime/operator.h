// Declares operators. One typed function and one line make a constant record, and nothing runs at start-up:
//
//   Status softmax(Context& ctx, const Tensor& x, int64_t dim, bool half_to_float, Tensor& out);
//   WICK_OP(softmax, "aten::_softmax.out");
//
// The parameters are those of the operator's schema, in order; see Unboxed for their types. An operator that needs
// memory names a prepare function as a third argument. That takes a Needs& and then the operator's parameters, or the
// first few of them. It sees tensors at their bounds and without data, and an int that is computed at run time only as
// a placeholder. A tensor from a list is valid there only until the next list access.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "runtime/context.h"
#include "runtime/status.h"
#include "runtime/tensor.h"
#include "runtime/value.h"

namespace wick {

struct Parameter {
  enum Type : uint8_t {
    kInt,
    kBool,
    kDouble,
    kScalar,
    kDtype,
    kString,
    kTensor,
    kOutTensor,
    kIntList,
    kDoubleList,
    kBoolList,
    kTensorList,
    kOptionalTensorList,
    kOutTensorList,
    kResult,
  };

  Type type : 7;
  bool optional : 1 = false;
};

struct Operator {
  std::string_view name;  // With its overload: "aten::add.out".
  std::span<const Parameter> parameters;
  Status (*run)(Context&, const Arguments&);
  void (*prepare)(Needs&, const Arguments&);  // May be null.
  // Equal arguments give equal results, so a call may be moved, shared, dropped or made once at load.
  bool is_pure = true;
};

constexpr Operator impure(Operator op) {
  op.is_pure = false;
  return op;
}

// Sorted by name. The Bazel rule wick_registry writes one.
using Registry = std::span<const Operator* const>;

const Operator* find_operator(Registry registry, std::string_view name, std::string_view overload = {});

// Whether the arguments are of the kinds that `op` takes. The file may add one more, for the return value.
Status check_arguments(const Operator& op, const Arguments& arguments, Diagnostic& error);
// Checks that, and runs it.
Status run_operator(const Operator& op, Context& ctx, const Arguments& arguments);

// How a value becomes a parameter of type T.
template <class T>
struct Unboxed;

#define WICK_UNBOXED(T, type, expression)                                                  \
  template <>                                                                              \
  struct Unboxed<T> {                                                                      \
    static constexpr Parameter kParameter{Parameter::type};                                \
    static T from(Value& value, [[maybe_unused]] ValueTable& table) { return expression; } \
  }

WICK_UNBOXED(int64_t, kInt, value.integer());  // Also a layout or a memory format.
WICK_UNBOXED(bool, kBool, value.integer() != 0);
WICK_UNBOXED(double, kDouble, value.scalar().to<double>());
WICK_UNBOXED(Scalar, kScalar, value.scalar());
WICK_UNBOXED(ScalarType, kDtype, static_cast<ScalarType>(value.integer()));
WICK_UNBOXED(std::string_view, kString, value.string());
WICK_UNBOXED(const Tensor&, kTensor, value.tensor());
WICK_UNBOXED(Tensor&, kOutTensor, value.tensor());  // An output, or an input that is written in place.
WICK_UNBOXED(IntList, kIntList, IntList(table, value.items<int64_t>()));
WICK_UNBOXED(DoubleList, kDoubleList, value.items<double>());
WICK_UNBOXED(BoolList, kBoolList, value.items<uint8_t>());
WICK_UNBOXED(TensorList, kTensorList, TensorList(table, value.items<int32_t>()));
WICK_UNBOXED(OptionalTensorList, kOptionalTensorList, OptionalTensorList(table, value.items<int32_t>()));
WICK_UNBOXED(OutTensorList, kOutTensorList, OutTensorList(table, value.items<int32_t>()));
WICK_UNBOXED(Value&, kResult, value);  // Where an operator that returns a number puts it: result = Value(n).

#undef WICK_UNBOXED

template <>
struct Unboxed<const Tensor*> {
  static constexpr Parameter kParameter{Parameter::kTensor, true};
  static const Tensor* from(Value& value, ValueTable&) { return value.is_none() ? nullptr : &value.tensor(); }
};

template <class T>
struct Unboxed<std::optional<T>> {
  static constexpr Parameter kParameter{Unboxed<T>::kParameter.type, true};
  static std::optional<T> from(Value& value, ValueTable& table) {
    return value.is_none() ? std::nullopt : std::optional<T>(Unboxed<T>::from(value, table));
  }
};

namespace internal {

// Prepare runs before the method has memory, on values that are decoded one at a time. This keeps a tensor's copy.
class HeldTensor {
 public:
  explicit HeldTensor(const Value& value);
  operator const Tensor&() const { return view_; }
  operator const Tensor*() const { return present_ ? &view_ : nullptr; }

 private:
  bool present_;
  View view_;
};

template <class T>
auto hold(Value& value, ValueTable& table) {
  if constexpr (Unboxed<T>::kParameter.type == Parameter::kTensor) {
    return HeldTensor(value);
  } else {
    return Unboxed<T>::from(value, table);
  }
}

template <class... Types>
struct Signature {
  static constexpr Parameter kParameters[] = {Unboxed<Types>::kParameter...};

  // Whether a prepare function may take these for an operator that takes `all`. It sees outputs as constant.
  static consteval bool starts(std::span<const Parameter> all) {
    if (std::size(kParameters) > all.size()) return false;
    for (size_t i = 0; i < std::size(kParameters); ++i) {
      const Parameter::Type type = all[i].type == Parameter::kOutTensor       ? Parameter::kTensor
                                   : all[i].type == Parameter::kOutTensorList ? Parameter::kTensorList
                                                                              : all[i].type;
      if (kParameters[i].type != type || kParameters[i].optional != all[i].optional) return false;
    }
    return true;
  }

  template <auto kFunction>
  static Status run(Context& ctx, const Arguments& arguments) {
    return [&]<Index... kAt>(std::integer_sequence<Index, kAt...>) {
      return kFunction(ctx, Unboxed<Types>::from(arguments[kAt], arguments.table())...);
    }
    (std::make_integer_sequence<Index, sizeof...(Types)>());
  }

  template <auto kFunction>
  static void prepare(Needs& needs, const Arguments& arguments) {
    [&]<Index... kAt>(std::integer_sequence<Index, kAt...>) {
      kFunction(needs, hold<Types>(arguments[kAt], arguments.table())...);
    }
    (std::make_integer_sequence<Index, sizeof...(Types)>());
  }
};

template <class Result, class First, class... Types>
Signature<Types...> signature_of(Result (*)(First&, Types...));

}  // namespace internal

template <auto kFunction, auto kPrepare = nullptr>
constexpr Operator make_operator(std::string_view name) {
  using Run = decltype(internal::signature_of(kFunction));
  Operator op{name, Run::kParameters, Run::template run<kFunction>, nullptr};
  if constexpr (!std::is_null_pointer_v<decltype(kPrepare)>) {
    using Prepare = decltype(internal::signature_of(kPrepare));
    static_assert(Prepare::starts(Run::kParameters), "prepare takes the operator's first parameters, all constant");
    op.prepare = Prepare::template prepare<kPrepare>;
  }
  return op;
}

}  // namespace wick

// The registry rule finds records by scanning sources for the WICK_*OP* macros, each at the start of a line and outside
// any unnamed namespace. `id` must be unique among all operators.
#define WICK_OP_RECORD(id) extern "C" constinit const ::wick::Operator wickop_##id

// For a function that is a template's instance, or that serves several names. Takes: id, name, function[, prepare].
#define WICK_OP_AS(id, name, ...) WICK_OP_RECORD(id) = ::wick::make_operator<__VA_ARGS__>(name)

#define WICK_OP(function, name, ...) WICK_OP_AS(function, name, function __VA_OPT__(, ) __VA_ARGS__)

// For an operator that draws from Context::random_bits().
#define WICK_RANDOM_OP(function, name, ...) \
  WICK_OP_RECORD(function) = ::wick::impure(::wick::make_operator<function __VA_OPT__(, ) __VA_ARGS__>(name))
