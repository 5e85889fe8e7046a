#include "runtime/operator.h"

#include <algorithm>

namespace wick {
namespace {

constexpr uint16_t bit(Kind kind) { return static_cast<uint16_t>(1U << static_cast<int>(kind)); }

// The slot of a number that is computed at run time starts as an Int, so every kind of number must accept one.
constexpr uint16_t kIntegral = bit(Kind::kInt) | bit(Kind::kBool);
constexpr uint16_t kNumber = kIntegral | bit(Kind::kDouble);
constexpr uint16_t kAnyTensorList = bit(Kind::kTensorList) | bit(Kind::kOptionalTensorList);

struct Expectation {
  uint16_t kinds;
  Kind usual;  // For messages.
};

// By Parameter::Type.
constexpr Expectation kExpectations[] = {
    {kIntegral, Kind::kInt},
    {kIntegral, Kind::kBool},
    {kNumber, Kind::kDouble},
    {kNumber, Kind::kDouble},
    {bit(Kind::kInt), Kind::kInt},
    {bit(Kind::kString), Kind::kString},
    {bit(Kind::kTensor), Kind::kTensor},
    {bit(Kind::kTensor), Kind::kTensor},
    {bit(Kind::kIntList), Kind::kIntList},
    {bit(Kind::kDoubleList), Kind::kDoubleList},
    {bit(Kind::kBoolList), Kind::kBoolList},
    {kAnyTensorList, Kind::kTensorList},
    {kAnyTensorList, Kind::kOptionalTensorList},
    {kAnyTensorList, Kind::kTensorList},
    {kNumber, Kind::kInt},
};

Status check_value(Parameter parameter, const Value& value, ValueTable& table, Diagnostic& error) {
  if (parameter.optional && value.is_none()) return Status::kOk;
  const Expectation expected = kExpectations[parameter.type];
  WICK_REQUIRE(error, (expected.kinds & bit(value.kind())) != 0, kInvalidFile, "expected {}, got {}", expected.usual,
               value.kind());
  switch (parameter.type) {
    case Parameter::kDtype:
      WICK_REQUIRE(error, element_size_of(value.integer()) != 0, kInvalidFile, "{} is not a dtype", value.integer());
      break;
    case Parameter::kOutTensor:
      WICK_REQUIRE(error, value.tensor().is_writable(), kInvalidFile, "it is written to, but is a constant");
      break;
    case Parameter::kIntList:
      for (const int64_t item : value.items<int64_t>()) {
        WICK_TRY(check_value({Parameter::kInt}, table.at(static_cast<Index>(item)), table, error));
      }
      break;
    case Parameter::kTensorList:
    case Parameter::kOptionalTensorList:
    case Parameter::kOutTensorList:
      for (const int32_t item : value.items<int32_t>()) {
        const Parameter each{parameter.type == Parameter::kOutTensorList ? Parameter::kOutTensor : Parameter::kTensor,
                             parameter.type == Parameter::kOptionalTensorList};
        WICK_TRY(check_value(each, item < 0 ? Value() : table.at(item), table, error));
      }
      break;
    default:
      break;
  }
  return Status::kOk;
}

// Compares `full` with "name.overload", which the file stores in two parts.
int compare(std::string_view full, std::string_view name, std::string_view overload) {
  for (const std::string_view part : {name, std::string_view(".", overload.empty() ? 0 : 1), overload}) {
    const size_t shared = std::min(full.size(), part.size());
    if (const int order = std::string_view(full.data(), shared).compare(part); order != 0) return order;
    full.remove_prefix(shared);
  }
  return full.empty() ? 0 : 1;
}

void mark_tensors(const Operator& op, const Arguments& arguments, bool call_starts) {
  const auto mark = [call_starts](Value& value) {
    if (value.is_tensor()) call_starts ? value.tensor().count_as_operand() : value.tensor().end_call();
  };
  for (Index i = 0; i < std::ssize(op.parameters); ++i) {
    Value& value = arguments[i];
    mark(value);
    if ((bit(value.kind()) & kAnyTensorList) == 0) continue;
    for (const int32_t item : value.items<int32_t>()) {
      if (item >= 0) mark(arguments.table().at(item));
    }
  }
}

// These two are not inlined, which keeps the frame under every operator small.
[[gnu::noinline]] Status start_call(const Operator& op, const Arguments& arguments, Diagnostic& error) {
  WICK_TRY(check_arguments(op, arguments, error));
  mark_tensors(op, arguments, true);
  return Status::kOk;
}

[[gnu::noinline]] Status end_call(const Operator& op, const Arguments& arguments, Status status) {
  mark_tensors(op, arguments, false);
  return status;
}

}  // namespace

const Operator* find_operator(Registry registry, std::string_view name, std::string_view overload) {
  const auto found = std::partition_point(registry.begin(), registry.end(),
                                          [&](const Operator* op) { return compare(op->name, name, overload) < 0; });
  return found != registry.end() && compare((*found)->name, name, overload) == 0 ? *found : nullptr;
}

Status check_arguments(const Operator& op, const Arguments& arguments, Diagnostic& error) {
  const Index count = std::ssize(op.parameters);
  WICK_REQUIRE(error, arguments.size() == count || arguments.size() == count + 1, kInvalidFile,
               "takes {} arguments and a result, but the file gives {} values", count, arguments.size());
  for (Index i = 0; i < count; ++i) {
    // A view is pointed, not written to, and its last call may have pointed it at a constant.
    if (i == 2 && arguments[i].is_tensor() && !arguments[i].tensor().is_writable() &&
        op.name == "executorch_prim::et_view.default")
      continue;
    if (const Status status = check_value(op.parameters[i], arguments[i], arguments.table(), error);
        status != Status::kOk) {
      WICK_SAY(error.prefix("argument {}: ", i));
      return status;
    }
  }
  return Status::kOk;
}

internal::HeldTensor::HeldTensor(const Value& value)
    : present_(value.is_tensor()), view_(present_ ? View(value.tensor()) : View()) {}

Status run_operator(const Operator& op, Context& ctx, const Arguments& arguments) {
  WICK_TRY(start_call(op, arguments, ctx.error));
  return end_call(op, arguments, op.run(ctx, arguments));
}

}  // namespace wick
