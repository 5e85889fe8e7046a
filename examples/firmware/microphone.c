#include "examples/firmware/microphone.h"

#include <stdint.h>
#include <string.h>

#include "examples/firmware/board/board.h"

static int file;
static uint32_t bytes_left;

static bool take(void* data, size_t size) { return board_read(file, data, size) == size; }

static bool refuse(const char* path, const char* why) {
  board_print(path);
  board_print(why);
  return false;
}

/* Reads up to the first sample. */
static bool has_the_right_format(void) {
  char riff[12];
  struct {
    char name[4];
    uint32_t size;
  } chunk;
  struct {
    uint16_t encoding, channels;
    uint32_t rate, bytes_per_second;
    uint16_t frame_size, bits;
  } format = {0};
  if (!take(riff, sizeof riff) || memcmp(riff, "RIFF", 4) != 0 || memcmp(riff + 8, "WAVE", 4) != 0) return false;
  while (take(&chunk, sizeof chunk)) {
    bytes_left = chunk.size + chunk.size % 2;
    if (memcmp(chunk.name, "data", 4) == 0) {
      return format.encoding == 1 && format.channels == 1 && format.rate == kMicrophoneRate && format.bits == 16;
    }
    if (memcmp(chunk.name, "fmt ", 4) == 0 && bytes_left >= sizeof format && take(&format, sizeof format)) {
      bytes_left -= sizeof format;
    }
    for (char skipped; bytes_left > 0 && take(&skipped, 1);) --bytes_left;
  }
  return false;
}

bool microphone_start(void) {
  char path[512];
  if (!board_argument(path, sizeof path)) return refuse("", "the path is too long\n");
  file = board_open(path, false);
  if (file < 0) return refuse(path, " cannot be opened\n");
  return has_the_right_format() || refuse(path, " is not a WAV file of 16-bit mono samples at 16 kHz\n");
}

bool microphone_read(float* samples, size_t count) {
  for (size_t i = 0; i < count; ++i) {
    int16_t sample;
    if (bytes_left < sizeof sample || !take(&sample, sizeof sample)) return false;
    bytes_left -= sizeof sample;
    samples[i] = sample / 32768.0F;
  }
  return true;
}
