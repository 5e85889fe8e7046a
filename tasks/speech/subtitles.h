// A segment as a cue of a subtitle file.
#pragma once

#include <cstdint>
#include <string>

namespace wick::tasks {

struct Segment {
  double start;  // Seconds.
  double end;
  std::string text;
  std::string language;
};

// `number` counts from 1.
std::string srt_cue(const Segment& segment, uint64_t number);
std::string vtt_cue(const Segment& segment);

}  // namespace wick::tasks
