/* What apps that are already compiled rely on, stated a second time and in strict C99. Only ever add to this file. */
#include "wick/wick.h"
/* The header must stand alone, so it comes first. */
#include <stdio.h>
#include <string.h>

static int failures;

static void expect(int holds, const char* claim) {
  if (!holds) fprintf(stderr, "does not hold: %s\n", claim);
  failures += !holds;
}
#define EXPECT(claim) expect(claim, #claim)

/* A declaration that differs from the header's does not compile. */
/* NOLINTBEGIN(readability-*) */
const char* wick_version(void);
const char* wick_dtype_name(int32_t);
size_t wick_dtype_size(int32_t);
int32_t wick_program_load(const wick_source*, const wick_source*, size_t, wick_program**, wick_error*);
void wick_program_free(wick_program*);
size_t wick_program_method_count(const wick_program*);
const char* wick_program_method_name(const wick_program*, size_t);
int32_t wick_instance_create(const wick_program*, const wick_options*, wick_instance**, wick_error*);
void wick_instance_free(wick_instance*);
int32_t wick_instance_method(wick_instance*, const char*, wick_method**, wick_error*);
int32_t wick_instance_reset(wick_instance*, wick_error*);
int32_t wick_instance_save_state(wick_instance*, void*, size_t, size_t*, wick_error*);
int32_t wick_instance_restore_state(wick_instance*, const void*, size_t, wick_error*);
size_t wick_method_input_count(const wick_method*);
size_t wick_method_output_count(const wick_method*);
int32_t wick_method_describe_input(const wick_method*, size_t, wick_value*, wick_error*);
int32_t wick_method_describe_output(const wick_method*, size_t, wick_value*, wick_error*);
int32_t wick_method_run(wick_method*, const wick_value*, size_t, wick_error*);
int32_t wick_method_output(const wick_method*, size_t, wick_value*, wick_error*);
void wick_method_cancel(wick_method*);
int32_t wick_method_observe(wick_method*, void (*)(void*, const wick_event*), void*, wick_error*);
int32_t wick_value_copy(const wick_value*, void*, size_t, wick_error*);
const char* wick_method_fallback_reason(const wick_method*);
const char* wick_method_input_nesting(const wick_method*);
const char* wick_method_output_nesting(const wick_method*);
const char* wick_method_input_name(const wick_method*, size_t);
const char* wick_method_output_name(const wick_method*, size_t);
int32_t wick_method_run_named(wick_method*, const char* const*, const wick_value*, size_t, wick_error*);
int32_t wick_program_method_is_metadata(const wick_program*, size_t);
wick_status wick_program_arena_size(const wick_program*, uint64_t*, wick_error*);
int32_t wick_method_input_place(wick_method*, size_t, void**, wick_error*);
int32_t wick_method_run_in_place(wick_method*, const wick_value*, size_t, const wick_buffer*, size_t, wick_error*);
/* NOLINTEND(readability-*) */

static void check_constants(void) {
  const wick_status statuses[] = {WICK_OK,
                                  WICK_INVALID_FILE,
                                  WICK_UNSUPPORTED,
                                  WICK_NOT_FOUND,
                                  WICK_INVALID_INPUT,
                                  WICK_INVALID_ARGUMENT,
                                  WICK_OUT_OF_MEMORY,
                                  WICK_LIMIT_EXCEEDED,
                                  WICK_CANCELLED,
                                  WICK_BUSY,
                                  WICK_IO_ERROR,
                                  WICK_BACKEND_FAILED};
  for (int i = 0; i < 12; ++i) EXPECT(statuses[i] == i);
  const wick_kind kinds[] = {WICK_TENSOR, WICK_NUMBER, WICK_NONE, WICK_STRING};
  for (int i = 0; i < 4; ++i) EXPECT(kinds[i] == i);
  EXPECT(sizeof(wick_error) == 4096);
}

static void check_dtypes(void) {
  const wick_dtype first[] = {WICK_UINT8,      WICK_INT8,     WICK_INT16,   WICK_INT32,     WICK_INT64,
                              WICK_FLOAT16,    WICK_FLOAT32,  WICK_FLOAT64, WICK_COMPLEX32, WICK_COMPLEX64,
                              WICK_COMPLEX128, WICK_BOOL,     WICK_QINT8,   WICK_QUINT8,    WICK_QINT32,
                              WICK_BFLOAT16,   WICK_QUINT4X2, WICK_QUINT2X4};
  const wick_dtype later[] = {WICK_BITS16,          WICK_FLOAT8_E5M2, WICK_FLOAT8_E4M3FN, WICK_FLOAT8_E5M2FNUZ,
                              WICK_FLOAT8_E4M3FNUZ, WICK_UINT16,      WICK_UINT32,        WICK_UINT64};
  for (int i = 0; i < 18; ++i) EXPECT(first[i] == i && wick_dtype_size(i) > 0);
  for (int i = 0; i < 8; ++i) EXPECT(later[i] == 22 + i && wick_dtype_size(22 + i) > 0);
}

static void check_layouts(void) {
  const size_t pointer = sizeof(void*);
  EXPECT(offsetof(wick_value, kind) == 4);
  EXPECT(offsetof(wick_value, dtype) == 8);
  EXPECT(offsetof(wick_value, rank) == 12);
  EXPECT(offsetof(wick_value, sizes) == 16);
  EXPECT(offsetof(wick_value, strides) == 16 + pointer);
  EXPECT(offsetof(wick_value, data) == 16 + 2 * pointer);
  EXPECT(offsetof(wick_value, dynamic) == 16 + 3 * pointer);

  EXPECT(offsetof(wick_source, fd) == 4);
  EXPECT(offsetof(wick_source, path) == 8);
  EXPECT(offsetof(wick_source, data) == 8 + pointer);
  EXPECT(offsetof(wick_source, offset) == 8 + 2 * pointer);
  EXPECT(offsetof(wick_source, size) == 16 + 2 * pointer);

  EXPECT(offsetof(wick_options, threads) == 4);
  EXPECT(offsetof(wick_options, reference) == 8);
  EXPECT(offsetof(wick_options, instruction_limit) == 16);
  EXPECT(offsetof(wick_options, memory_limit) == 24);
  EXPECT(offsetof(wick_options, rank_limit) == 32);
  EXPECT(offsetof(wick_options, seed) == 40);
  EXPECT(offsetof(wick_options, precision) == 48);

  EXPECT(offsetof(wick_event, instruction) == 4);
  EXPECT(offsetof(wick_event, name) == 8);
  EXPECT(offsetof(wick_event, nanoseconds) == 16);
  EXPECT(offsetof(wick_event, outputs) == 24);
  EXPECT(offsetof(wick_event, output_count) == 24 + pointer);
}

int main(void) {
  check_constants();
  check_dtypes();
  check_layouts();
  EXPECT(strcmp(wick_version(), WICK_VERSION) == 0);
  return failures != 0;
}
