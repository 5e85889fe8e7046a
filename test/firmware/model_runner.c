/* Measures one call of a model, for tiny_models.py. Its argument is the .pte file, which counts as flash. The same path
 * with ".in" has the bytes of its one input, which are read straight into the arena, and with ".out" gets its first
 * output. */
#include <string.h>

#include "examples/firmware/board/board.h"
#include "wick/firmware.h"

enum { kMostPath = 512, kMostModel = 1 << 20, kMostArena = 1 << 20 };

static int open_with(char* path, const char* extension, bool for_writing) {
  strcpy(strrchr(path, '.'), extension);
  const int file = board_open(path, for_writing);
  if (file < 0) board_exit(2);
  return file;
}

static size_t bytes_of(const wick_firmware_value* value) {
  size_t bytes = value->dtype == WICK_FLOAT32 ? sizeof(float) : 1;
  for (int d = 0; d < value->rank; ++d) bytes *= value->sizes[d];
  return bytes;
}

static void report(const char* name, uint64_t number) {
  board_print(name);
  board_print_number(number);
  board_print("\n");
}

static void check(wick_status status) {
  if (status == WICK_OK) return;
  report("status ", status);
  board_exit(1);
}

int main(void) {
  char* const path = board_free_ram();
  char* const program = path + kMostPath;
  char* const arena = program + kMostModel;
  wick_firmware_error* const error = (wick_firmware_error*)(arena + kMostArena);
  if (!board_argument(path, kMostPath)) return 2;
  const size_t size = board_read(open_with(path, ".pte", false), program, kMostModel);

  wick_firmware_model* model;
  wick_firmware_value input, output;
  void* place;
  const wick_status refusal = wick_firmware_load(program, size, arena, 0, &model, error);
  if (refusal != WICK_OUT_OF_MEMORY || error->arena_size > kMostArena) check(refusal);
  board_paint_stack();
  board_lap();
  check(wick_firmware_load(program, size, arena, error->arena_size, &model, NULL));
  report("loading ", board_lap());
  check(wick_firmware_input(model, "forward", 0, &input, &place, NULL));
  board_read(open_with(path, ".in", false), place, bytes_of(&input));
  board_lap();
  check(wick_firmware_run(model, "forward", &input, 1, &output, 1, NULL));
  report("instructions ", board_lap());

  report("stack ", board_stack_bytes());
  report("ram ", board_static_ram_bytes() + error->arena_size + board_stack_bytes());
  report("flash ", board_flash_bytes() + size);
  return board_write(open_with(path, ".out", true), output.data, bytes_of(&output)) ? 0 : 2;
}
