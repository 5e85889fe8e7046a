// One recording of any length: converts its audio, cuts it into windows, and puts their phrases on one timeline.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tasks/speech/audio_file.h"
#include "tasks/speech/resampler.h"
#include "tasks/speech/subtitles.h"
#include "tasks/speech/whisper.h"

namespace wick::tasks {

class Recording {
 public:
  // As Whisper::hear.
  using Hear = std::function<Hearing(std::span<const float> samples, const std::string& language)>;

  // See wick_recording. The segments do not depend on how the audio is divided into blocks.
  Recording(Hear hear, std::string language, float pause_seconds);

  void feed(const AudioBlock& block);
  void flush();
  std::optional<Segment> take();

 private:
  void convert(const AudioBlock& block);
  void transcribe_what_is_ready();
  // The first `length` pending samples, or as many of them as make whole phrases.
  void transcribe(size_t length, bool is_complete);
  size_t add_segments(const Hearing& hearing, const Loudness& loudness, size_t length, bool is_complete);
  void drop(size_t length);

  Hear hear_;
  std::string language_;
  size_t pause_;

  uint32_t rate_ = 0;
  std::optional<Resampler> resampler_;
  std::vector<float> pending_;  // Mono, at kSpeechRate.
  uint64_t dropped_ = 0;
  std::deque<Segment> segments_;
};

}  // namespace wick::tasks
