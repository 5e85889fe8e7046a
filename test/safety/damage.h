// Changes bytes in place. Files are full of offsets, so inserting or removing any would only test their verifier.
#pragma once

#include <cstdint>
#include <span>

#include "test/safety/targets.h"

namespace wick::fuzz {

// Makes one to four changes within the target's focus. The same seed makes the same ones.
void damage(const Target& target, std::span<char> input, uint32_t seed);

}  // namespace wick::fuzz
