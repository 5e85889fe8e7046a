// The spellings of what works element by element.
#include <algorithm>
#include <limits>

#include "optimizer/raise/spelling.h"
#include "tuned_ops/elementwise/formulas.h"

namespace wick::optimizer {
namespace {

using enum Function;

template <Function kFunction>
Meaning unary(const Spelled& call) {
  return Map{kFunction, call[0]};
}

template <Function kFunction>
Meaning binary(const Spelled& call) {
  return Map{kFunction, call[0], call[1]};
}

template <Function kFunction, int kFirst = 0>
Meaning with_alpha(const Spelled& call) {
  return Map{call.number(2) == 1 ? kFunction : kOther, call[kFirst], call[1 - kFirst]};
}

Meaning with_parameter(const Spelled& call, Function function, std::optional<double> parameter) {
  return Map{.function = parameter ? function : kOther, .a = call[0], .parameter = parameter.value_or(0)};
}

Meaning clamp(const Spelled& call, std::optional<double> low, std::optional<double> high) {
  if (!low || !high || !(*low <= *high)) return Map{kOther, call[0]};
  return Map{.function = kClamp, .a = call[0], .low = *low, .high = *high};
}

Meaning clamp(const Spelled& call) {
  const auto bound = [&](size_t at, double absent) {
    if (call[at]->is_none()) return std::optional(absent);
    return call[at]->rank() == 0 ? call.graph.scalar(call[at]) : std::nullopt;
  };
  const bool is_usual = bound(1, 0) && bound(2, 0) && !(call[1]->is_none() && call[2]->is_none());
  return is_usual ? clamp(call, bound(1, -INFINITY), bound(2, INFINITY)) : other_map(call);
}

Meaning gelu(const Spelled& call) {
  const std::string_view approximation = call[1]->literal.string();
  return Map{approximation == "none" ? kGelu : approximation == "tanh" ? kGeluTanh : kOther, call[0]};
}

Meaning elu(const Spelled& call) {
  return with_parameter(call, kElu, call.number(2) == 1 && call.number(3) == 1 ? call.number(1) : std::nullopt);
}

constexpr int64_t kLowestCode = -128;
constexpr int64_t kHighestCode = 127;

bool is_code(std::optional<int64_t> number) { return number >= kLowestCode && number <= kHighestCode; }

std::optional<Encoding> encoding_of(const Spelled& call, const Operand& values, const Operand& codes) {
  const auto scale = static_cast<float>(call.number(1).value_or(0));
  const std::optional<int64_t> zero_point = call[2]->integer();
  if (!values.is_float() || codes.dtype != ScalarType::kInt8 || !same_bounds(codes, values) || !std::isnormal(scale) ||
      scale < 0 || !zero_point || !is_code(zero_point) || call[5]->integer() != static_cast<int64_t>(codes.dtype)) {
    return std::nullopt;
  }
  return Encoding{scale, static_cast<int32_t>(*zero_point)};
}

Meaning quantize(const Spelled& call) {
  std::optional<Encoding> encoding = encoding_of(call, call.x(), call.out());
  const int64_t low = call[3]->integer().value_or(kHighestCode);
  const int64_t high = call[4]->integer().value_or(kLowestCode);
  if (!encoding || !is_code(low) || !is_code(high) || low >= high) return other_map(call);
  if (low != kLowestCode) encoding->low = static_cast<float>(low - encoding->zero_point) * encoding->scale;
  if (high != kHighestCode) encoding->high = static_cast<float>(high - encoding->zero_point) * encoding->scale;
  return Quantize{call[0], *encoding, static_cast<float>(1 / call.number(1).value_or(1))};
}

Meaning dequantize(const Spelled& call) {
  const std::optional<Encoding> encoding = encoding_of(call, call.out(), call.x());
  return encoding ? Dequantize{call[0], *encoding} : other_map(call);
}

Meaning dequantize_channels(const Spelled& call) {
  const std::optional<int> dim = call.dim(3, call.x().rank());
  if (!dim || call.x().dtype != ScalarType::kInt8 || !call.out().is_float() || !same_bounds(call.x(), call.out()))
    return {};
  return DequantizeChannels{call[0], call[1], call.optional(2), *dim};
}

// The last of three calls: choose the scales and zero points, quantize, dequantize.
Meaning dequantize_rows(const Spelled& back) {
  const auto made_by = [](const Operand* operand, std::string_view name) {
    return operand->producer != nullptr && operand->producer->name() == name ? operand->producer : nullptr;
  };
  const Node* there = made_by(back[0], "quantized_decomposed::quantize_per_token.out");
  const Node* choice = made_by(back[1], "quantized_decomposed::choose_qparams_per_token_asymmetric.out");
  if (there == nullptr || choice == nullptr) return {};
  const auto uses_choice = [&](const Node* node) {
    const std::vector<Operand*>& arguments = node->call.arguments;
    return arguments[1] == choice->outputs[0] && arguments[2] == choice->outputs[1] &&
           arguments[3]->integer() == kLowestCode && arguments[4]->integer() == kHighestCode;
  };
  Operand* x = there->inputs[0];
  const bool matches = choice->inputs[0] == x && uses_choice(there) && uses_choice(&back.node) &&
                       back.x().dtype == ScalarType::kInt8 && x->is_float() && x->rank() > 0 &&
                       same_layout(*x, back.out());
  return matches ? Round{x, 1, std::numeric_limits<float>::epsilon()} : Meaning();
}

// clang-format off
constexpr Spelling kSpellings[] = {
    {"aten::add.out", with_alpha<kAdd>},
    {"aten::add.Scalar_out", with_alpha<kAdd>},
    {"aten::sub.out", with_alpha<kSubtract>},
    {"aten::sub.Scalar_out", with_alpha<kSubtract>},
    {"aten::rsub.Tensor_out", with_alpha<kSubtract, 1>},
    {"aten::rsub.Scalar_out", with_alpha<kSubtract, 1>},
    {"aten::mul.out", binary<kMultiply>},
    {"aten::mul.Scalar_out", binary<kMultiply>},
    {"aten::div.out", binary<kDivide>},
    {"aten::div.Scalar_out", binary<kDivide>},
    {"aten::maximum.out", binary<kMaximum>},
    {"aten::minimum.out", binary<kMinimum>},
    {"aten::eq.Scalar_out", binary<kEqual>},
    {"aten::eq.Tensor_out", binary<kEqual>},
    {"aten::gt.Scalar_out", binary<kGreater>},
    {"aten::gt.Tensor_out", binary<kGreater>},
    {"aten::neg.out", unary<kNegate>},
    {"aten::abs.out", unary<kAbs>},
    {"aten::logical_not.out", unary<kNot>},
    {"aten::bitwise_not.out", [](const Spelled& call) -> Meaning {
       return Map{call.x().dtype == ScalarType::kBool ? kNot : kOther, call[0]}; }},
    {"aten::erf.out", unary<kErf>},
    {"aten::tanh.out", unary<kTanh>},
    {"aten::sigmoid.out", unary<kSigmoid>},
    {"aten::silu.out", unary<kSilu>},
    {"aten::hardswish.out", unary<kHardswish>},
    {"aten::gelu.out", gelu},
    {"aten::elu.out", elu},
    {"aten::leaky_relu.out", [](const Spelled& call) { return with_parameter(call, kLeakyRelu, call.number(1)); }},
    {"aten::pow.Tensor_Scalar_out", [](const Spelled& call) { return with_parameter(call, kPower, call.number(1)); }},
    {"aten::sqrt.out", [](const Spelled& call) { return with_parameter(call, kPower, 0.5); }},
    {"aten::rsqrt.out", [](const Spelled& call) { return with_parameter(call, kPower, -0.5); }},
    {"aten::reciprocal.out", [](const Spelled& call) { return with_parameter(call, kPower, -1); }},
    {"aten::relu.out", [](const Spelled& call) { return clamp(call, 0, INFINITY); }},
    {"aten::clamp.out", clamp},
    {"aten::clamp.Tensor_out", clamp},
    {"aten::hardtanh.out", clamp},
    {"aten::where.self_out", [](const Spelled& call) -> Meaning { return Map{kWhere, call[1], call[2], call[0]}; }},
    {"aten::masked_fill.Scalar_out", [](const Spelled& call) -> Meaning {
       return Map{kWhere, call[2], call[0], call[1]}; }},
    {"quantized_decomposed::quantize_per_tensor.out", quantize},
    {"quantized_decomposed::dequantize_per_tensor.out", dequantize},
    {"quantized_decomposed::dequantize_per_channel.out", dequantize_channels},
    {"quantized_decomposed::dequantize_per_token.out", dequantize_rows},
};
// clang-format on

}  // namespace

Meaning other_map(const Spelled& call) {
  if (tuned::formula_for(*call.node.call.op) == nullptr || !call.node.updates.empty()) return {};
  Inputs tensors;
  std::copy_if(call.node.inputs.begin(), call.node.inputs.end(), std::back_inserter(tensors),
               [](const Operand* input) { return input->is_tensor(); });
  tensors.resize(3);
  return Map{kOther, tensors[0], tensors[1], tensors[2]};
}

std::span<const Spelling> spellings_of_maps() { return kSpellings; }

}  // namespace wick::optimizer
