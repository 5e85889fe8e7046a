/* The boards that QEMU emulates. The console, files and the command line are the host's, through semihosting. */
#ifndef EXAMPLES_FIRMWARE_BOARD_BOARD_H_
#define EXAMPLES_FIRMWARE_BOARD_BOARD_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void board_print(const char* text);
void board_print_number(uint64_t number);
__attribute__((noreturn)) void board_exit(int status);

/* What QEMU was given as -semihosting-config arg=... False if it does not fit. */
bool board_argument(char* text, size_t capacity);

/* Negative if the file cannot be opened. */
int board_open(const char* path, bool for_writing);
/* Gives the number of bytes read, which is less than `size` at the end of the file. */
size_t board_read(int file, void* data, size_t size);
bool board_write(int file, const void* data, size_t size);

/* Instructions since the last call, on Arm in steps of 32 to 63 and up to 500 million.
 * It needs QEMU's -icount shift=0, where each takes a nanosecond. */
uint64_t board_lap(void);

size_t board_flash_bytes(void);
/* Data and zeroed data, without the stack. */
size_t board_static_ram_bytes(void);

/* The RAM between that and the stack, aligned to 16. It is over 3 MB. */
void* board_free_ram(void);

/* Fills the unused stack with a pattern. Gives the depth that is in use now. */
size_t board_paint_stack(void);
/* The greatest depth since then. */
size_t board_stack_bytes(void);

#ifdef __cplusplus
}
#endif

#endif /* EXAMPLES_FIRMWARE_BOARD_BOARD_H_ */
