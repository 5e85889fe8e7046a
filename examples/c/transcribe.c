/* Prints the speech in a recording, with a Whisper model from `wick convert`. Usage: transcribe MODEL.pte AUDIO */
#include <stdio.h>

#include "wick/tasks.h"

int main(int argc, char** argv) {
  if (argc != 3) {
    fprintf(stderr, "usage: transcribe MODEL.pte AUDIO\n");
    return 2;
  }
  const wick_source model = {.struct_size = sizeof(model), .path = argv[1]};
  const wick_source audio = {.struct_size = sizeof(audio), .path = argv[2]};
  const wick_recording recording = {.struct_size = sizeof(recording), .file = &audio};
  wick_segment segment = {.struct_size = sizeof(segment)};
  wick_transcriber* transcriber = NULL;
  wick_error error;

  wick_status status = wick_transcriber_open(&model, NULL, &transcriber, &error);
  if (status == WICK_OK) status = wick_transcriber_begin(transcriber, &recording, &error);
  while (status == WICK_OK) {
    status = wick_transcriber_next(transcriber, &segment, &error);
    if (segment.text == NULL) break;
    printf("[%7.2f %7.2f] %s\n", segment.start, segment.end, segment.text);
  }
  if (status != WICK_OK) fprintf(stderr, "%s\n", error.message);
  wick_transcriber_free(transcriber);
  return status == WICK_OK ? 0 : 1;
}
