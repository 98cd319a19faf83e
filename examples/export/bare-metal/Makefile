# `make run` exports the network, builds the program for a Cortex-M4, and runs it under QEMU.
RANVIER ?= ranvier
CFLAGS = -std=c99 -Wall -Wextra -Werror -O2 -mcpu=cortex-m4 -mthumb -ffreestanding

out/motion.elf: main.c startup.c out/motion.c board.h memory.ld
	arm-none-eabi-gcc $(CFLAGS) -Iout -nostdlib -T memory.ld $(filter %.c,$^) -lgcc -o $@

out/motion.c: ../network.toml ../sweeps.csv
	$(RANVIER) export $< --name motion --out out --self-test 40 --input sensors=../sweeps.csv

.PHONY: run
run: out/motion.elf
	qemu-system-arm -machine mps2-an386 -nographic -semihosting -kernel $<
