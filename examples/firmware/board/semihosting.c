/* Requests to the debugger, or here to the emulator, which a breakpoint instruction hands over. */
#include <string.h>

#include "examples/firmware/board/board.h"

enum { kOpen = 0x01, kPrint = 0x04, kWrite = 0x05, kRead = 0x06, kCommandLine = 0x15, kExit = 0x20 };

static intptr_t request(uintptr_t operation, const void* arguments) {
#ifdef __riscv
  register uintptr_t first __asm__("a0") = operation;
  register const void* second __asm__("a1") = arguments;
  __asm__ volatile(".balign 16\n .option push\n .option norvc\n slli x0, x0, 31\n ebreak\n srai x0, x0, 7\n .option pop"
                   : "+r"(first)
                   : "r"(second)
                   : "memory");
#else
  register uintptr_t first __asm__("r0") = operation;
  register const void* second __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xab" : "+r"(first) : "r"(second) : "memory");
#endif
  return (intptr_t)first;
}

void board_print(const char* text) { request(kPrint, text); }

void board_print_number(uint64_t number) {
  char digits[21] = {0};
  char* first = digits + sizeof digits - 1;
  do {
    *--first = (char)('0' + number % 10);
    number /= 10;
  } while (number != 0);
  board_print(first);
}

void board_exit(int status) {
  const uintptr_t application_exit = 0x20026;
  for (;;) request(kExit, (uintptr_t[]){application_exit, (uintptr_t)status});
}

bool board_argument(char* text, size_t capacity) {
  return request(kCommandLine, (uintptr_t[]){(uintptr_t)text, capacity}) == 0;
}

int board_open(const char* path, bool for_writing) {
  const uintptr_t mode = for_writing ? 5 : 1; /* "wb" and "rb". */
  return request(kOpen, (uintptr_t[]){(uintptr_t)path, mode, strlen(path)});
}

/* Both requests give the number of bytes that are left. */
size_t board_read(int file, void* data, size_t size) {
  return size - (size_t)request(kRead, (uintptr_t[]){(uintptr_t)file, (uintptr_t)data, size});
}

bool board_write(int file, const void* data, size_t size) {
  return request(kWrite, (uintptr_t[]){(uintptr_t)file, (uintptr_t)data, size}) == 0;
}
