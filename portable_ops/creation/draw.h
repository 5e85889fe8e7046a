// Random numbers from the method's generator. Operators have PyTorch's distributions, but not its sequence of numbers.
#pragma once

#include <cstdint>
#include <optional>

#include "kernels/function_ref.h"
#include "runtime/context.h"
#include "runtime/tensor.h"

namespace wick::ops {

// A generator or a memory format. Files can hold no generator, and they fix the dim order of `out`.
using Unread = std::optional<int64_t>;

// In [0, 1), and exact in a float with that many significant bits, so that it cannot round up to 1.
double draw_unit(Context& ctx, int bits = 53);

// Of the standard distributions. The exponential one never gives 0.
double draw_exponential(Context& ctx);
double draw_normal(Context& ctx);
double draw_gamma(Context& ctx, double shape);

// Resizes `out` and fills it, drawing the two parts of a complex number separately.
Status draw_reals(Context& ctx, Shape shape, Tensor& out, FunctionRef<double()> draw);

// Resizes `out` and sets each element to what `draw` makes of the matching parameter.
Status draw_from(Context& ctx, Shape shape, const Tensor& parameters, Tensor& out, FunctionRef<double(double)> draw);

// Whether all of a dense tensor of parameters lies in [low, high].
Status check_within(Context& ctx, const char* role, const Tensor& values, double low, double high);

}  // namespace wick::ops
