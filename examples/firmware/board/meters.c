/* Measures instructions, memory and stack. */
#include "examples/firmware/board/board.h"

extern uint32_t image_start[], data_image[], data_start[], data_end[], zeros_end[], stack_top[];

#ifdef __riscv
uint64_t board_lap(void) {
  static uint32_t last;
  const uint32_t before = last;
  __asm__ volatile(".option push\n .option arch, +zicsr\n rdinstret %0\n .option pop" : "=r"(last));
  return last - before;
}
#else
#if defined(__ARM_ARCH_6M__)
enum { kMegahertz = 16 };
#elif defined(__ARM_FEATURE_MVE)
enum { kMegahertz = 32 };
#elif defined(__ARM_ARCH_8M_MAIN__)
enum { kMegahertz = 20 };
#else
enum { kMegahertz = 25 };
#endif

uint64_t board_lap(void) {
  enum { kLargest = 0xFFFFFF, kRunsOnProcessorClock = 5 };
  volatile struct { uint32_t control, reload, value; }* const systick = (volatile void*)0xE000E010;
  const uint32_t ticks = -systick->value & kLargest;
  systick->reload = kLargest;
  systick->value = 0;
  systick->control = kRunsOnProcessorClock;
  return ticks / kMegahertz * 1000 + ticks % kMegahertz * 1000 / kMegahertz;
}
#endif

size_t board_flash_bytes(void) {
  return (uintptr_t)data_image - (uintptr_t)image_start + ((uintptr_t)data_end - (uintptr_t)data_start);
}

size_t board_static_ram_bytes(void) { return (uintptr_t)zeros_end - (uintptr_t)data_start; }

void* board_free_ram(void) { return (void*)(((uintptr_t)zeros_end + 15) & ~(uintptr_t)15); }

static const uint32_t kPaint = 0xC0FFEE57;
static const size_t kPaintedBytes = 16384;

static volatile uint32_t* deepest_painted(void) { return (uint32_t*)((uintptr_t)stack_top - kPaintedBytes); }

size_t board_paint_stack(void) {
  uint32_t* in_use;
#ifdef __riscv
  __asm__ volatile("mv %0, sp" : "=r"(in_use));
#else
  __asm__ volatile("mov %0, sp" : "=r"(in_use));
#endif
  for (volatile uint32_t* word = deepest_painted(); word < in_use; ++word) *word = kPaint;
  return (uintptr_t)stack_top - (uintptr_t)in_use;
}

size_t board_stack_bytes(void) {
  volatile uint32_t* word = deepest_painted();
  while (*word == kPaint) ++word;
  return (uintptr_t)stack_top - (uintptr_t)word;
}
