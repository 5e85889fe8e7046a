/* All the C library that a program needs on the machine that boot.s leaves. The real one chooses its loops at start-up,
 * which never happens here. */
#include <stddef.h>

int main(void);

static void write_port(unsigned short port, const char* text) {
  for (; *text != 0; ++text) __asm__ volatile("outb %0, %1" : : "a"(*text), "d"(port));
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
int puts(const char* text) {
  write_port(0xe9, text); /* Bochs prints these. */
  write_port(0xe9, "\n");
  return 0;
}

char* getenv(const char* name) { return (void)name, NULL; }

void* memset(void* to, int byte, size_t count) {
  void* next = to;
  __asm__ volatile("rep stosb" : "+D"(next), "+c"(count) : "a"(byte) : "memory");
  return to;
}

void* memcpy(void* to, const void* from, size_t count) {
  void* next = to;
  __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(count) : : "memory");
  return to;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void start(void) __asm__("_start");
void start(void) {
  extern char zeros[] __asm__("__bss_start"), end[] __asm__("_end");
  memset(zeros, 0, (size_t)(end - zeros));
  main();
  write_port(0x8900, "Shutdown");
}
