// The C functions of a transcriber.
#include "tasks/boundary.h"
#include "tasks/speech/transcriber.h"

using namespace wick::tasks;

struct wick_transcriber : Handle<Transcriber> {
  using Handle::Handle;
};

wick_status wick_transcriber_open(const wick_source* model, const wick_options* options, wick_transcriber** transcriber,
                                  wick_error* error) {
  return guarded(error, [&] {
    *WICK_GIVEN(transcriber) = nullptr;
    *transcriber = new wick_transcriber(read_struct(WICK_GIVEN(model)), options);
  });
}

void wick_transcriber_free(wick_transcriber* transcriber) { delete transcriber; }

wick_status wick_transcriber_begin(wick_transcriber* transcriber, const wick_recording* recording, wick_error* error) {
  return in_turn(transcriber, error, [&](Transcriber& object) {
    const wick_recording given = read_struct(recording);
    const std::optional<wick_source> file = read_optional(given.file);
    object.begin(given.language, given.pause, file ? &*file : nullptr);
  });
}

wick_status wick_transcriber_feed(wick_transcriber* transcriber, const float* samples, size_t frames,
                                  uint32_t sample_rate, uint32_t channels, wick_error* error) {
  return in_turn(transcriber, error, [&](Transcriber& object) {
    object.feed({{frames > 0 ? WICK_GIVEN(samples) : nullptr, frames * channels}, sample_rate, channels});
  });
}

wick_status wick_transcriber_flush(wick_transcriber* transcriber, wick_error* error) {
  return in_turn(transcriber, error, [&](Transcriber& object) { object.flush(); });
}

wick_status wick_transcriber_next(wick_transcriber* transcriber, wick_segment* segment, wick_error* error) {
  return in_turn(transcriber, error, [&](Transcriber& object) {
    write_struct({}, WICK_GIVEN(segment));
    write_struct(object.next(), segment);
  });
}

void wick_transcriber_cancel(wick_transcriber* transcriber) {
  if (transcriber != nullptr) transcriber->object.cancel();
}
