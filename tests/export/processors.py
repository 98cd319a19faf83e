"""Builds C for a processor, and runs it there. All but the host are emulated."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
BARE_METAL = HERE.parents[1] / "examples/export/bare-metal"
STRICT = "-std=c99 -Wall -Wextra -Werror -Wpedantic -Wshadow"


def checked(command: list[str], folder: Path) -> str:
    done = subprocess.run(
        command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=900
    )
    assert done.returncode == 0, (
        f"{' '.join(command)} exits with {done.returncode}\n{done.stdout}{done.stderr[:4000]}"
    )
    return done.stdout + done.stderr


@dataclass(frozen=True)
class Processor:
    compiler: str
    options: str
    last_options: tuple[str, ...] = ()
    emulator: str = ""
    ram: int = 100_000_000  # the bytes that a network may take
    flash: int = 100_000_000

    def is_present(self) -> bool:
        return all(shutil.which(tool) for tool in [self.compiler, *self.emulator.split()[:1]])

    def build(self, folder: Path, *sources: str | Path) -> None:
        options = self.options.split()
        if self.emulator.startswith("qemu"):  # with no C library, which exported code must not need
            options += ["-ffreestanding", "-nostdlib", f"-I{BARE_METAL}"]
        checked(
            [self.compiler, *options, "-I.", *map(str, sources), *self.last_options, "-o", "program.elf"],
            folder,
        )

    def run(self, folder: Path, *options: str) -> str:
        return checked([*self.emulator.split(), "./program.elf", *options], folder)


def cortex_m(options: str, compiler: str = "arm-none-eabi-gcc") -> Processor:
    start = (str(BARE_METAL / "startup.c"), f"-T{BARE_METAL / 'memory.ld'}", "-lgcc")
    emulator = "qemu-system-arm -machine mps2-an386 -nographic -semihosting -kernel"
    return Processor(compiler, f"{STRICT} -mthumb {options}", start, emulator, 16_000_000, 4_000_000)


def risc_v(options: str) -> Processor:
    start = (str(HERE / "riscv.c"), f"-T{HERE / 'riscv.ld'}", "-lgcc")
    emulator = "qemu-system-riscv32 -machine virt -bios none -nographic -semihosting -kernel"
    return Processor("riscv64-unknown-elf-gcc", f"{STRICT} {options}", start, emulator)


SANITIZERS = "-fsanitize=address,undefined -fno-sanitize-recover=all"
# The options that could change a float, in the dialect in which gcc fuses operations.
RECKLESS = "-std=gnu11 -ffast-math -ffp-contract=fast"
PROCESSORS = {
    "host": Processor("gcc", f"{STRICT} -Wconversion"),
    "sanitizers": Processor("gcc", f"{STRICT} {SANITIZERS}"),
    "host-fast": Processor("gcc", f"{STRICT} -O3 -march=native {RECKLESS}"),
    "clang": Processor("clang-22", f"{STRICT} -Wconversion -O2 {RECKLESS}"),
    "cortex-m4": cortex_m(f"-mcpu=cortex-m4 -mfloat-abi=hard -mfpu=fpv4-sp-d16 -O2 {RECKLESS}"),
    "cortex-m0": cortex_m("-mcpu=cortex-m0 -Os"),
    "rv32imac": risc_v("-march=rv32imac -mabi=ilp32 -O2"),
    "rv32imafc": risc_v(f"-march=rv32imafc -mabi=ilp32f -O2 {RECKLESS}"),
}
AVR = Processor(
    "avr-gcc",
    f"{STRICT} -Wno-pedantic -std=gnu11 -mmcu=atmega1284p -Os",  # as Arduino builds C
    emulator="simavr -m atmega1284p -f 16000000",
    ram=15_000,
    flash=28_000,
)
