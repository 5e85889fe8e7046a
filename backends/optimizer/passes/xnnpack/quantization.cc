#include "backends/optimizer/passes/xnnpack/quantization.h"

#include <cmath>

#include "backends/optimizer/passes/general/copies.h"

namespace wick::optimizer {
namespace {

constexpr int64_t kLowestCode = -128;
constexpr int64_t kHighestCode = 127;

bool is_code(std::optional<int64_t> number) { return number && *number >= kLowestCode && *number <= kHighestCode; }

std::optional<Encoding> encoding_of(const Node& node, const Operand* values, const Operand* codes) {
  const std::optional<Scalar> given_scale = node.argument(1)->number();
  const std::optional<int64_t> zero_point = node.argument(2)->integer();
  if (!is_float_tensor(values) || !is_codes(codes) || codes->sizes != values->sizes || !given_scale || !zero_point ||
      !is_code(zero_point) || node.argument(5)->integer() != static_cast<int64_t>(ScalarType::kInt8)) {
    return std::nullopt;
  }
  const auto scale = static_cast<float>(given_scale->to<double>());
  if (!std::isnormal(scale) || scale < 0) return std::nullopt;
  return Encoding{scale, static_cast<int32_t>(*zero_point)};
}

bool only_moves(const Node& node) { return node.is_reshape() || permutation_of(node); }

}  // namespace

bool is_codes(const Operand* operand) { return operand->is_tensor() && operand->dtype == ScalarType::kInt8; }

std::optional<Encoding> quantization_of(const Node& node) {
  if (!node.is("quantized_decomposed::quantize_per_tensor.out")) return std::nullopt;
  std::optional<Encoding> encoding = encoding_of(node, node.argument(0), node.out());
  const int64_t low = node.argument(3)->integer().value_or(kHighestCode);
  const int64_t high = node.argument(4)->integer().value_or(kLowestCode);
  if (!encoding || !is_code(low) || !is_code(high) || low >= high) return std::nullopt;
  if (low != kLowestCode) encoding->min = static_cast<float>(low - encoding->zero_point) * encoding->scale;
  if (high != kHighestCode) encoding->max = static_cast<float>(high - encoding->zero_point) * encoding->scale;
  return encoding;
}

std::optional<Encoding> dequantization_of(const Node& node) {
  if (!node.is("quantized_decomposed::dequantize_per_tensor.out")) return std::nullopt;
  return encoding_of(node, node.out(), node.argument(0));
}

std::optional<Encoding> encoding_before(const Operand* x) {
  while (x->producer != nullptr && only_moves(*x->producer)) x = x->producer->argument(0);
  return x->producer != nullptr ? dequantization_of(*x->producer) : std::nullopt;
}

std::optional<Encoding> encoding_after(const Operand* x) {
  const Node* user = x->sole_user();
  while (user != nullptr && (only_moves(*user) || user->is("aten::relu.out") || user->is("aten::hardtanh.out") ||
                             user->is("aten::clamp.out"))) {
    user = user->out()->sole_user();
  }
  return user != nullptr ? quantization_of(*user) : std::nullopt;
}

Operand* before_rounding_by_row(const Operand* x) {
  const Node* back = x->made_by("quantized_decomposed::dequantize_per_token.out");
  const Node* there =
      back != nullptr ? back->argument(0)->made_by("quantized_decomposed::quantize_per_token.out") : nullptr;
  if (there == nullptr) return nullptr;
  const Node* choice = there->argument(1)->made_by("quantized_decomposed::choose_qparams_per_token_asymmetric.out");
  Operand* original = there->argument(0);
  const auto uses_choice = [&](const Node* node) {
    return node->argument(1) == choice->outputs[0] && node->argument(2) == choice->outputs[1] &&
           node->argument(3)->integer() == kLowestCode && node->argument(4)->integer() == kHighestCode;
  };
  const bool matches = choice != nullptr && choice->argument(0) == original && uses_choice(there) &&
                       uses_choice(back) && is_codes(there->out()) && original->is_dense(ScalarType::kFloat32) &&
                       original->sizes == x->sizes;
  return matches ? original : nullptr;
}

}  // namespace wick::optimizer
