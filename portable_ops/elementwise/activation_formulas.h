// Activations of one float or double, for the operators and for kernels that fuse them. All of them pass NaN on.
#pragma once

#include <cmath>
#include <concepts>
#include <numbers>

namespace wick::ops {

template <std::floating_point T>
T sigmoid_of(T x) {
  return 1 / (1 + std::exp(-x));
}

template <std::floating_point T>
T silu_of(T x) {
  return x / (1 + std::exp(-x));
}

template <std::floating_point T>
T gelu_of(T x) {
  return x * T{0.5} * (1 + std::erf(x * (std::numbers::sqrt2_v<T> / 2)));
}

template <std::floating_point T>
T tanh_gelu_of(T x) {
  constexpr T kScale = std::numbers::sqrt2_v<T> * std::numbers::inv_sqrtpi_v<T>;
  return x * T{0.5} * (1 + std::tanh(kScale * (x + static_cast<T>(0.044715) * (x * x * x))));
}

template <std::floating_point T>
T hardsigmoid_of(T x) {
  return x <= -3 ? 0 : x >= 3 ? 1 : (x + 3) / 6;
}

}  // namespace wick::ops
