/* The build defines vectors_start, code_origin, code_bytes and ram_bytes. */
MEMORY {
  VECTORS (r) : ORIGIN = vectors_start, LENGTH = 256
  CODE (rx) : ORIGIN = code_origin, LENGTH = code_bytes
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = ram_bytes
}

SECTIONS {
  .vectors : { KEEP(*(.vectors)) } > VECTORS
  .text : { *(.text*) *(.rodata*) } > CODE
  .init_array : { *(.init_array*) } > CODE
  ASSERT(SIZEOF(.init_array) == 0, "nothing runs the constructors of globals")
  /DISCARD/ : { *(.ARM.exidx*) }

  /* The stack comes first, so that an overflow faults and does not overwrite the network. */
  .stack (NOLOAD) : { . += 10K; stack_top = .; } > RAM
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > RAM AT > CODE
  data_image = LOADADDR(.data);
  /* Without its own load address, .bss would follow .data's in CODE, and a loader would clear that much of CODE. */
  .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.bss*) bss_end = .; } > RAM AT > RAM
}
