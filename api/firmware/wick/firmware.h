/* Wick on a microcontroller: a .pte program in flash, one arena, and no heap or global state.
 *
 * Methods run as the file has them, on the calling thread. Calls on one model must not overlap. `error` may be NULL.
 * The structs are stable as source code, so fill them with designated initializers.
 */
#ifndef WICK_FIRMWARE_H_
#define WICK_FIRMWARE_H_

#include "wick/wick.h" /* Only for its constants. Firmware has none of its functions. */

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-*): this header is C. */

/* Of the arena: 16 on a microcontroller. Files need 16 everywhere. */
#define WICK_FIRMWARE_ALIGNMENT (sizeof(void*) == 8 ? 64 : 16)

typedef struct wick_firmware_file {
  const void* data;
  size_t size;
} wick_firmware_file;

/* An input or an output, as wick_value describes one. */
typedef struct wick_firmware_value {
  wick_kind kind; /* As an input, a rank-0 tensor also serves as a number. */
  wick_dtype dtype;
  int32_t rank;
  const ptrdiff_t* sizes;
  const ptrdiff_t* strides; /* In elements. In an input, NULL means row-major. */
  const void* data;
} wick_firmware_value;

/* Written only when a call fails. */
typedef struct wick_firmware_error {
  uint64_t arena_size; /* What the model needs, if loading gave WICK_OUT_OF_MEMORY. */
  char message[200];   /* Empty in a build without messages. */
} wick_firmware_error;

/* A loaded program with all its methods. It lies in the arena, and needs no freeing. */
typedef struct wick_firmware_model wick_firmware_model;

/* Verifies the .pte file at `program`, and uses it in place from then on. The arena need not be zeroed.
 * Loading again resets all state. */
wick_status wick_firmware_load(const void* program, size_t program_size, void* arena, size_t arena_size,
                               wick_firmware_model** model, wick_firmware_error* error);

/* The same, for a program that keeps weights in up to four .ptd files. It links their reader too. */
wick_status wick_firmware_load_with_data(const void* program, size_t program_size, const wick_firmware_file* data_files,
                                         size_t data_file_count, void* arena, size_t arena_size,
                                         wick_firmware_model** model, wick_firmware_error* error);

/* Describes a tensor input of the method at its largest size, and gives its place in the arena. Fill that, by the
 * description's strides, and pass the description to wick_firmware_run, which then copies nothing. For a smaller
 * dynamic size, pass the same data with sizes of your own. The place stays the same, but filling it may overwrite the
 * method's outputs, and any call on the model may overwrite it. */
wick_status wick_firmware_input(wick_firmware_model* model, const char* method, size_t position,
                                wick_firmware_value* input, void** place, wick_firmware_error* error);

/* Checks and copies the inputs, runs, and describes the first `output_count` outputs. Inputs that the model writes to
 * come first among them. They point into the arena or a file until the method's next call, and cannot be its inputs.
 * A failed call leaves the model usable. */
wick_status wick_firmware_run(wick_firmware_model* model, const char* method, const wick_firmware_value* inputs,
                              size_t input_count, wick_firmware_value* outputs, size_t output_count,
                              wick_firmware_error* error);

/* NOLINTEND(modernize-*) */

#ifdef __cplusplus
}
#endif

#endif /* WICK_FIRMWARE_H_ */
