#pragma once

#include <cstdint>

namespace wick {

// The narrowest numbers that a float layer may multiply, if the processor has instructions for them.
enum class Precision : uint8_t { kFloat32, kBFloat16, kFloat16 };

}  // namespace wick
