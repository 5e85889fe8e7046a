/* Runs a stream of conformance cases on the board, for test/conformance/check_firmware.py, which describes the stream.
 * Its argument names the file of cases, and the results go to that name with ".out" added. */
#include <string.h>

#include "examples/firmware/board/board.h"
#include "wick/firmware.h"

enum { kMaxFiles = 5, kGuardBytes = 64, kJunk = 0xA5 };

/* The AN386's 16 MB of external RAM. */
static unsigned char* const kMemory = (unsigned char*)0x21000000;
static const size_t kMemoryBytes = 16 << 20;

static int cases, results;
static size_t used, deepest;
static wick_firmware_error error;

static void* take(size_t size) {
  if (size > kMemoryBytes - used) board_exit(2);
  void* const part = kMemory + used;
  used += (size + 15) & ~(size_t)15;
  return part;
}

static uint32_t read_word(void) {
  uint32_t word;
  if (board_read(cases, &word, sizeof word) != sizeof word) board_exit(0);
  return word;
}

static wick_firmware_file read_blob(void) {
  const size_t size = read_word();
  void* const data = take(size);
  board_read(cases, data, size);
  return (wick_firmware_file){data, size};
}

static void write_word(uint32_t word) { board_write(results, &word, sizeof word); }

static void write_blob(const void* data, size_t size) {
  write_word(size);
  if (size > 0) board_write(results, data, size);
}

static void write_status(wick_status status) {
  write_word(status);
  write_blob(error.message, status == WICK_OK ? 0 : strlen(error.message));
}

static void write_output(const wick_firmware_value* output, size_t element_size) {
  size_t elements = output->kind != WICK_NONE;
  for (int d = 0; d < output->rank; ++d) elements *= output->sizes[d];
  write_word(output->dtype);
  write_blob(output->sizes, output->rank * sizeof(ptrdiff_t));
  write_blob(output->strides, output->rank * sizeof(ptrdiff_t));
  write_blob(output->data, elements * element_size);
}

/* A macro, so that nothing but Wick's own frames lies below the depth that the painting starts from. */
#define WATCHING_STACK(status, call)                  \
  do {                                                \
    const size_t above = board_paint_stack();         \
    status = call;                                    \
    const size_t depth = board_stack_bytes() - above; \
    if (depth > deepest) deepest = depth;             \
  } while (0)

static void run_call(wick_firmware_model* model) {
  const size_t start = used;
  const char* const method = read_blob().data;
  const size_t input_count = read_word();
  wick_firmware_value* const inputs = take(input_count * sizeof *inputs);
  for (size_t i = 0; i < input_count; ++i) {
    const wick_dtype dtype = read_word();
    const wick_firmware_file sizes = read_blob();
    inputs[i] = (wick_firmware_value){
        .dtype = dtype, .rank = sizes.size / sizeof(ptrdiff_t), .sizes = sizes.data, .data = read_blob().data};
  }
  const wick_firmware_file element_sizes = read_blob();
  wick_firmware_value* const outputs = take(element_sizes.size * sizeof *outputs);

  wick_status status;
  WATCHING_STACK(status, wick_firmware_run(model, method, inputs, input_count, outputs, element_sizes.size, &error));
  write_status(status);
  for (size_t i = 0; status == WICK_OK && i < element_sizes.size; ++i) {
    write_output(&outputs[i], ((const uint8_t*)element_sizes.data)[i]);
  }
  used = start;
}

static void run_case(void) {
  used = deepest = 0;
  wick_firmware_file files[kMaxFiles];
  const size_t arena_size = read_word();
  const size_t file_count = read_word();
  if (file_count < 1 || file_count > kMaxFiles) board_exit(2);
  for (size_t i = 0; i < file_count; ++i) files[i] = read_blob();
  unsigned char* const arena = memset(take(arena_size + kGuardBytes), kJunk, arena_size + kGuardBytes);

  wick_firmware_model* model;
  for (size_t size = arena_size - 1; size <= arena_size; ++size) {
    wick_status status;
    WATCHING_STACK(status, wick_firmware_load_with_data(files[0].data, files[0].size, files + 1, file_count - 1, arena,
                                                        size, &model, &error));
    if (size < arena_size) write_word(status == WICK_OUT_OF_MEMORY ? error.arena_size : 0);
    if (size == arena_size) write_status(status);
  }
  for (size_t calls = read_word(); calls > 0; --calls) run_call(model);

  size_t overwritten = 0;
  for (size_t i = 0; i < kGuardBytes; ++i) overwritten += arena[arena_size + i] != kJunk;
  write_word(overwritten);
  write_word(deepest);
}

int main(void) {
  static char path[512];
  if (!board_argument(path, sizeof path - strlen(".out"))) return 2;
  cases = board_open(path, false);
  results = board_open(strcat(path, ".out"), true);
  if (cases < 0 || results < 0) return 2;
  for (;;) run_case();
}
