SECTIONS {
  . = 0x80000000;
  .text : { *(.init) *(.text*) *(.rodata*) *(.srodata*) }
  . = ALIGN(4096);
  .data : { *(.data*) *(.sdata*) *(.sbss*) *(.bss*) }
}
