// Decodes an audio file a block at a time. Its first bytes say what kind it is, not its name.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "tasks/base/file.h"

namespace wick::tasks {

struct AudioBlock {
  std::span<const float> samples;  // Interleaved. Empty at the end of the file.
  uint32_t rate = 0;
  uint32_t channels = 0;
};

// A block lasts until the next call. Its rate and channels may change within a file.
using AudioDecoder = std::function<AudioBlock()>;

// Each borrows the file, and reads from its present position.
AudioDecoder open_audio(File& file);
AudioDecoder open_vorbis(File& file);
AudioDecoder open_opus(File& file);
enum class Codec { kWav, kFlac, kMp3 };
AudioDecoder open_with_miniaudio(File& file, Codec codec);

inline constexpr size_t kBlockSamples = 1 << 14;

}  // namespace wick::tasks
