#include "tasks/speech/subtitles.h"

#include <cmath>
#include <cstdio>

namespace wick::tasks {
namespace {

std::string clock_time(double seconds, char point) {
  const long long ms = std::llround(seconds * 1000);
  char text[48];
  std::snprintf(text, sizeof(text), "%02lld:%02lld:%02lld%c%03lld", ms / 3'600'000, ms / 60'000 % 60, ms / 1000 % 60,
                point, ms % 1000);
  return text;
}

// An empty line would end the cue, and VTT has markup.
std::string cue(const Segment& segment, bool is_vtt) {
  const char point = is_vtt ? '.' : ',';
  std::string text = clock_time(segment.start, point) + " --> " + clock_time(segment.end, point) + "\n";
  for (const char byte : segment.text) {
    if (is_vtt && (byte == '&' || byte == '<' || byte == '>')) {
      text += byte == '&' ? "&amp;" : byte == '<' ? "&lt;" : "&gt;";
    } else {
      text += byte == '\n' || byte == '\r' ? ' ' : byte;
    }
  }
  return text + "\n\n";
}

}  // namespace

std::string srt_cue(const Segment& segment, uint64_t number) {
  return std::to_string(number) + "\n" + cue(segment, false);
}

std::string vtt_cue(const Segment& segment) { return cue(segment, true); }

}  // namespace wick::tasks
