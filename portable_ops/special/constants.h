// The numbers that the special functions share.
#pragma once

#include <limits>
#include <numbers>

namespace wick::ops::special {

inline constexpr double kPi = std::numbers::pi;
inline constexpr double kEpsilon = std::numeric_limits<double>::epsilon();
inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

}  // namespace wick::ops::special
