/* Measures instructions, memory and stack. */
#include "examples/firmware/board/board.h"

extern uint32_t data_image[], data_start[], data_end[], zeros_end[], stack_top[];

uint64_t board_lap(void) {
  enum { kNanosecondsPerTick = 40 };
  volatile struct { uint32_t enabled, value, reload; }* const timer = (volatile void*)0x40000000;
  const uint32_t ticks = UINT32_MAX - timer->value;
  timer->reload = UINT32_MAX;
  timer->value = UINT32_MAX;
  timer->enabled = 1;
  return (uint64_t)ticks * kNanosecondsPerTick;
}

size_t board_flash_bytes(void) { return (uintptr_t)data_image + ((uintptr_t)data_end - (uintptr_t)data_start); }

size_t board_static_ram_bytes(void) { return (uintptr_t)zeros_end - (uintptr_t)data_start; }

static const uint32_t kPaint = 0xC0FFEE57;
static const size_t kPaintedBytes = 16384;

static volatile uint32_t* deepest_painted(void) { return (uint32_t*)((uintptr_t)stack_top - kPaintedBytes); }

size_t board_paint_stack(void) {
  uint32_t* in_use;
  __asm__ volatile("mov %0, sp" : "=r"(in_use));
  for (volatile uint32_t* word = deepest_painted(); word < in_use; ++word) *word = kPaint;
  return (uintptr_t)stack_top - (uintptr_t)in_use;
}

size_t board_stack_bytes(void) {
  volatile uint32_t* word = deepest_painted();
  while (*word == kPaint) ++word;
  return (uintptr_t)stack_top - (uintptr_t)word;
}
