/* Listens to a WAV file as it would to a microphone, 20 ms at a time, and prints each keyword that it hears. */
#include "examples/firmware/board/board.h"
#include "examples/firmware/microphone.h"
#include "keywords.h"
#include "wick/firmware.h"

enum { kHop = 320, kHopsPerDecision = 5, kDecisionsInARow = 2, kClasses = 6 };
static const char* const kWords[kClasses] = {NULL, "yes", "no", "left", "right", "stop"};
static const float kConfident = 0.8F;

static _Alignas(WICK_FIRMWARE_ALIGNMENT) unsigned char arena[KEYWORDS_ARENA_SIZE];
static wick_firmware_model* model;
static wick_firmware_error error;

static void check(wick_status status) {
  if (status == WICK_OK) return;
  board_print(error.message);
  board_print("\n");
  board_exit(1);
}

static void listen(const float hop[kHop]) {
  const wick_firmware_value input = {.dtype = WICK_FLOAT32, .rank = 1, .sizes = (ptrdiff_t[]){kHop}, .data = hop};
  check(wick_firmware_run(model, "listen", &input, 1, NULL, 0, &error));
}

/* The keyword in the last second, or NULL. */
static const char* classify(void) {
  wick_firmware_value output;
  check(wick_firmware_run(model, "classify", NULL, 0, &output, 1, &error));
  const float* probabilities = output.data;
  for (int i = 0; i < kClasses; ++i) {
    if (probabilities[i] > kConfident) return kWords[i];
  }
  return NULL;
}

static void report(const char* before, uint64_t number, const char* after) {
  board_print(before);
  board_print_number(number);
  board_print(after);
}

int main(void) {
  static float hop[kHop];
  if (!microphone_start()) return 1;
  board_paint_stack();
  board_lap();
  check(wick_firmware_load(keywords, sizeof keywords, arena, sizeof arena, &model, &error));
  const uint64_t loading = board_lap();

  uint64_t listening = 0;
  uint64_t classifying = 0;
  const char* last = NULL;
  int in_a_row = 0;
  for (int hops = 1; microphone_read(hop, kHop); ++hops) {
    board_lap();
    listen(hop);
    listening = board_lap();
    if (hops % kHopsPerDecision != 0) continue;

    const char* const word = classify();
    classifying = board_lap();
    in_a_row = word == last ? in_a_row + 1 : 1;
    last = word;
    if (word != NULL && in_a_row == kDecisionsInARow) {
      report("at ", hops * kHop * 1000ULL / kMicrophoneRate, " ms: ");
      board_print(word);
      board_print("\n");
    }
  }

  report("flash: ", board_flash_bytes(), " bytes");
  report(", of which the model has ", sizeof keywords, "\n");
  report("RAM: ", board_static_ram_bytes() + board_stack_bytes(), " bytes");
  report(", of which the arena has ", sizeof arena, "");
  report(" and the stack ", board_stack_bytes(), "\n");
  report("instructions: ", loading, " to load, ");
  report("", listening, " to listen to 20 ms, ");
  report("", classifying, " to classify\n");
  return 0;
}
