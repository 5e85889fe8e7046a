#include "backends/xnnpack/constants.h"

#include <algorithm>

#include "kernels/small_float.h"

namespace wick::xnnpack {
namespace {

// Replaces the data with element(0), element(1) and so on.
template <class T, class Element>
Status rewrite(Operand& operand, Element element, Diagnostic& error) {
  const Index count = element_count(operand.dims);
  Blob data;
  T* elements = nullptr;
  WICK_TRY(data.allocate(count, elements, error));
  for (Index i = 0; i < count; ++i) elements[i] = static_cast<T>(element(i));
  operand.data.discard();
  operand.data = std::move(data);
  return Status::kOk;
}

template <class T>
Status convert_to_float(Operand& operand, Diagnostic& error) {
  const auto from = [&](auto elements) {
    return rewrite<T>(
        operand, [elements](Index i) { return static_cast<float>(elements[i]); }, error);
  };
  if (operand.type == Type::kFloat32) return from(operand.data.as<float>());
  if (operand.type == Type::kFloat16) return from(operand.data.as<Half>());
  if (operand.type == Type::kBFloat16) return from(operand.data.as<BFloat16>());
  const auto scales = operand.scales.as<float>();
  if (operand.type == Type::kInt32) {
    const auto sums = operand.data.as<int32_t>();
    return rewrite<T>(
        operand, [&](Index i) { return static_cast<float>(sums[i]) * operand.scale * scales[i]; }, error);
  }
  const auto codes = operand.data.as<int8_t>();
  if (operand.type == Type::kChannelInt8) {
    const Index run = element_count({operand.dims.begin() + operand.channel_dim + 1, operand.dims.end()});
    return rewrite<T>(
        operand, [&](Index i) { return static_cast<float>(codes[i]) * scales[i / run % std::ssize(scales)]; }, error);
  }
  return rewrite<T>(
      operand, [&](Index i) { return static_cast<float>(codes[i] - operand.zero_point) * operand.scale; }, error);
}

Status convert_to_channel_int8(Operand& operand, Diagnostic& error) {
  if (operand.type == Type::kInt8) {
    float* scales = nullptr;
    const Index channels = operand.dims[operand.channel_dim];
    WICK_TRY(operand.scales.allocate(channels, scales, error));
    std::fill_n(scales, channels, operand.scale);
    return Status::kOk;
  }
  const auto pairs = operand.data.as<uint8_t>();
  const Index length = operand.dims.back();
  const auto nibble = [&](Index i) {
    const Index column = i % length;
    return ((pairs[i / length * ((length + 1) / 2) + column / 2] >> (column % 2 * 4)) & 15) - 8;
  };
  return rewrite<int8_t>(operand, nibble, error);
}

}  // namespace

Status make_number(float value, Operand& operand, Diagnostic& error) {
  operand = {.dims = {1}, .is_constant = true};
  return rewrite<float>(
      operand, [&](Index) { return value; }, error);
}

Status convert_constant(Operand& operand, Type type, Diagnostic& error) {
  WICK_TRY(type == Type::kFloat32   ? convert_to_float<float>(operand, error)
           : type == Type::kFloat16 ? convert_to_float<Half>(operand, error)
                                    : convert_to_channel_int8(operand, error));
  operand.type = type;
  return Status::kOk;
}

}  // namespace wick::xnnpack
