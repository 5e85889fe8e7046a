// The loops over logits and samples that would otherwise show beside a model's own time.
#pragma once

#include <span>

namespace wick::tasks {

// NaN if there is one, and -infinity for no values.
float largest(std::span<const float> values);

// The index of the first value above `bar`, or else their number.
size_t first_above(std::span<const float> values, float bar);

// Replaces each value with exp((value - top) * scale), where none is above `top`, and gives their sum.
double exponentiate(std::span<float> values, float top, float scale);

inline constexpr size_t kDotMultiple = 16;

// `count` is a multiple of kDotMultiple.
float dot(const float* a, const float* b, size_t count);

}  // namespace wick::tasks
