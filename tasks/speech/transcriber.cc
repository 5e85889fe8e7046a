#include "tasks/speech/transcriber.h"

#include <utility>

#include "tasks/base/failure.h"

namespace wick::tasks {
namespace {

constexpr const char* kAudio = "the audio file";

}  // namespace

Transcriber::Input::Input(const wick_source& source)
    : name(name_of(source, kAudio)), file(source), decode(open_audio(file)) {}

Transcriber::Transcriber(const wick_source& model, const wick_options* options)
    : model_(model, {}, options), whisper_(concerning(name_of(model, "the model"), [&] { return Whisper(model_); })) {
  begin(nullptr, 0, nullptr);
}

void Transcriber::begin(const char* language, float pause_seconds, const wick_source* file) {
  if (language != nullptr) whisper_.check_language(language);
  Recording recording(std::bind_front(&Whisper::hear, &whisper_), language != nullptr ? language : "", pause_seconds);
  input_ =
      file == nullptr ? nullptr : concerning(name_of(*file, kAudio), [&] { return std::make_unique<Input>(*file); });
  recording_ = std::move(recording);
  damage_.reset();
  count_ = 0;
  model_.resume();
}

void Transcriber::require_feeding() const {
  model_.check_cancelled();
  if (input_) fail(WICK_INVALID_INPUT, "this recording is read from a file. Begin one without, to feed it");
}

void Transcriber::feed(const AudioBlock& block) {
  require_feeding();
  recording_->feed(block);
}

void Transcriber::flush() {
  require_feeding();
  recording_->flush();
}

wick_segment Transcriber::next() {
  model_.check_cancelled();
  while (!(segment_ = recording_->take()) && input_) read_on();
  if (!segment_ && damage_) fail(damage_->status, damage_->what());
  if (!segment_) return {.struct_size = sizeof(wick_segment)};
  srt_ = srt_cue(*segment_, ++count_);
  vtt_ = vtt_cue(*segment_);
  return {.struct_size = sizeof(wick_segment),
          .start = segment_->start,
          .end = segment_->end,
          .text = segment_->text.c_str(),
          .language = segment_->language.c_str(),
          .srt = srt_.c_str(),
          .vtt = vtt_.c_str()};
}

void Transcriber::read_on() {
  model_.check_cancelled();
  try {
    const AudioBlock block = input_->decode();
    if (!block.samples.empty()) return recording_->feed(block);
  } catch (const Failure& failure) {
    model_.check_cancelled();
    damage_.emplace(failure.status, input_->name + ": " + failure.what());
  }
  input_.reset();
  recording_->flush();
}

}  // namespace wick::tasks
