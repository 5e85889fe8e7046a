// A Whisper model and its present recording. wick/tasks.h says what each function does.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "tasks/speech/recording.h"

namespace wick::tasks {

class Transcriber {
 public:
  Transcriber(const wick_source& model, const wick_options* options);

  void begin(const char* language, float pause_seconds, const wick_source* file);
  void feed(const AudioBlock& block);
  void flush();
  wick_segment next();
  void cancel() { model_.cancel(); }

 private:
  struct Input {
    explicit Input(const wick_source& source);

    std::string name;
    File file;
    AudioDecoder decode;
  };

  void require_feeding() const;
  void read_on();

  ModelFile model_;
  Whisper whisper_;
  std::optional<Recording> recording_;
  std::unique_ptr<Input> input_;   // Until its end.
  std::optional<Failure> damage_;  // Of that file. It is reported after the segments that come before it.

  uint64_t count_ = 0;
  std::optional<Segment> segment_;
  std::string srt_, vtt_;
};

}  // namespace wick::tasks
