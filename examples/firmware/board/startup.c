/* From reset to main(). */
#include "examples/firmware/board/board.h"

extern uint32_t data_image[], data_start[], data_end[], zeros_end[], stack_top[];
int main(void);

__attribute__((aligned(4), used)) static void fault(void) {
  board_print("processor fault\n");
  board_exit(3);
}

void reset(void) {
#ifdef __ARM_FP
  volatile uint32_t* const coprocessor_access = (volatile uint32_t*)0xE000ED88;
  *coprocessor_access |= 0xF << 20; /* Turns the floating-point unit on. */
  __asm__ volatile("dsb\n isb");
#endif

  /* Volatile keeps these loops from becoming memcpy and memset, which would then not count towards Wick's size. */
  volatile uint32_t* word = data_start;
  for (const uint32_t* from = data_image; word < data_end;) *word++ = *from++;
  while (word < zeros_end) *word++ = 0;
  board_exit(main());
}

#ifdef __riscv
/* The processor starts at the first byte of the image. */
__attribute__((section(".vectors"), naked, used)) static void start(void) {
  __asm__(
      ".option push\n .option arch, +zicsr\n la t0, fault\n csrw mtvec, t0\n .option pop\n la sp, stack_top\n j reset");
}
#else
/* Faults that are not enabled on their own arrive as a hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t* stack;
  void (*reset)(void);
  void (*non_maskable_interrupt)(void);
  void (*hard_fault)(void);
} kVectors = {stack_top, reset, fault, fault};
#endif
