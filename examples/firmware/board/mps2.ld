/* The memory that the MPS2 board has with a Cortex-M4 (AN386) and with a Cortex-M7 (AN500). For the other boards,
 * define flash_start and ram_start before this script. There is no heap. */
MEMORY {
  FLASH (rx) : ORIGIN = DEFINED(flash_start) ? flash_start : 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = DEFINED(ram_start) ? ram_start : 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.*) *(.rodata .rodata.* .srodata*) } > FLASH
  .ARM.extab : { *(.ARM.extab*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .init_array : { KEEP(*(.init_array*)) } > FLASH
  .data : ALIGN(4) { data_start = .; *(.data .data.* .sdata*) . = ALIGN(4); data_end = .; } > RAM AT > FLASH
  .bss (NOLOAD) : { *(.bss .bss.* .sbss* COMMON) . = ALIGN(4); zeros_end = .; } > RAM
}

image_start = ORIGIN(FLASH);
data_image = LOADADDR(.data);
stack_top = ORIGIN(RAM) + LENGTH(RAM);

ASSERT(SIZEOF(.init_array) == 0, "startup.c runs no static constructors")
