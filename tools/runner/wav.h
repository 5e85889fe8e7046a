// WAV files, as float32 tensors of shape [channels, samples].
#pragma once

#include <string>
#include <string_view>

#include "tools/runner/array.h"

namespace wick::tools {

struct Audio {
  Array samples;
  uint32_t sample_rate = 0;
};

bool looks_like_wav(std::string_view file);

// Integer PCM of 8 to 32 bits, mu-law and A-law are scaled to [-1, 1); floats keep their values.
Audio parse_wav(std::string_view file);

// Whether this is a real floating-point [samples] or [channels, samples], after any leading 1s.
bool can_be_audio(const Array& array);

// Writes 32-bit floats, so that nothing is rounded or clipped.
std::string format_wav(const Array& samples, uint32_t sample_rate);

}  // namespace wick::tools
