"""The files that users program, on a chip that Renode emulates."""

import os
import re
import signal
import string
import subprocess
from dataclasses import dataclass
from pathlib import Path

from program import ROOT
from rigs import FIRMWARE

RENODE = ROOT / "build-renode"  # where `./dev test-all` installs it
FLASH = 0x08000000
STALL_SECONDS = 0x1FFF0000  # a word that the firmware does not use


@dataclass(frozen=True)
class Chip:
    name: str  # of its firmware and its profile
    flash_bytes: int
    core_hz: int
    host_usart: str
    stream_usart: str
    led: str
    is_pressed_high: bool  # its button, on PC13


class Renode:
    """A chip with a blank flash. Its serial ports are `device` and `stream`."""

    def __init__(self, chip: Chip, folder: Path) -> None:
        self.chip, self.folder = chip, folder
        numbers = vars(chip) | {"apb1_hz": chip.core_hz // 4, "apb2_hz": chip.core_hz // 2}
        description = string.Template(Path(__file__).with_name("stm32f4.repl").read_text())
        (folder / "chip.repl").write_text(description.substitute(numbers))
        places = {"CONDA_PREFIX": RENODE, "DOTNET_ROOT": RENODE / "lib/dotnet", "XDG_CONFIG_HOME": folder}
        self.process = subprocess.Popen(
            [RENODE / "bin/renode", "--console", "--disable-gui", "--plain", "--hide-log"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            env=os.environ | places,
            start_new_session=True,
        )
        self.device, self.stream = f"serial:{folder}/host", folder / "stream"

    def set_up(self) -> None:
        folder = self.folder
        self.tell("mach create", f"machine LoadPlatformDescription @{folder}/chip.repl")
        for port, usart in (("host", self.chip.host_usart), ("stream", self.chip.stream_usart)):
            self.tell(
                f'emulation CreateUartPtyTerminal "{port}_pty" @{folder}/{port} true',
                f"connector Connect {usart} {port}_pty",
            )

    def kill(self) -> None:
        os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()

    def tell(self, *commands: str) -> str:
        """Gives commands to the monitor, and returns what it printed."""
        self.process.stdin.write("".join(f"{each}\n" for each in (*commands, "python \"print 'do' + 'ne'\"")))
        self.process.stdin.flush()
        said = ""
        while not said.rstrip().endswith("done"):
            line = self.process.stdout.readline()
            assert line, f"Renode ended after {commands}: {said}"
            said += line
        assert not re.search(r"error|could not|no such", said, re.I), said
        return said

    def number(self, command: str) -> int:
        return int(re.findall(r"^\s*(0x[0-9A-F]+)\s*$", self.tell(command), re.M)[0], 16)

    def word(self, address: int) -> int:
        return self.number(f"sysbus ReadDoubleWord {address:#x}")

    def program(self, others: dict[int, bytes] | None = None) -> None:
        """Erases the chip, and writes the firmware's .bin and anything else at its address."""
        flash = bytearray(
            (FIRMWARE / f"{self.chip.name}.bin").read_bytes().ljust(self.chip.flash_bytes, b"\xff")
        )
        for address, data in (others or {}).items():
            flash[address - FLASH : address - FLASH + len(data)] = data
        (self.folder / "flash.bin").write_bytes(flash)
        self.tell("pause", f"sysbus LoadBinary @{self.folder}/flash.bin {FLASH:#x}")
        self.cut_power()

    def cut_power(self) -> None:
        """The RAM comes back full of something else."""
        (self.folder / "ram.bin").write_bytes(b"\xa5" * (128 << 10))
        self.tell("pause", f"sysbus LoadBinary @{self.folder}/ram.bin 0x20000000", "machine Reset", "start")

    def unused_stack_bytes(self) -> int:
        """The stack grows down to the start of the RAM. Its first word is left to tests."""
        stack = "self.Machine.SystemBus.ReadBytes(0x20000004, 10000)"
        return self.number(f"python \"print '0x%X' % [b == 0xA5 for b in {stack}].index(False)\"")

    def reset(self) -> None:
        self.tell("pause", "machine Reset", "start")

    def stall_next_erase(self, seconds: int) -> None:
        """Renode erases at once, so a hook lets the time pass when the firmware sets the bit STRT."""
        hook = [
            "from Antmicro.Renode.Time import TimeInterval",
            "if offset == 16 and value >> 16 & 1:",
            f"  stall = TimeInterval.FromSeconds(sysbus.ReadDoubleWord({STALL_SECONDS}))",
            "  sysbus.GetCurrentCPU().SkipTime(stall)",
            f"  sysbus.WriteDoubleWord({STALL_SECONDS}, 0)",
        ]
        script = "\\n".join(hook)
        self.tell(
            f"sysbus WriteDoubleWord {STALL_SECONDS:#x} {seconds}",
            f"sysbus SetHookBeforePeripheralWrite flashController \"exec('{script}')\"",
        )

    def will_stall(self) -> bool:
        return self.word(STALL_SECONDS) != 0

    def pass_time(self, seconds: float) -> None:
        """Leaves the chip paused."""
        self.tell("pause", f'emulation RunFor "{seconds}"')

    def is_high(self, pin: str) -> bool:
        """What the chip drives on a pin such as "PA5", which must be an output."""
        port, number = 0x40020000 + 0x400 * (ord(pin[1]) - ord("A")), int(pin[2:])
        assert self.word(port) >> 2 * number & 3 == 1, f"{pin} is no output"
        return bool(self.word(port + 0x14) >> number & 1)

    def drive(self, pin: str, is_high: bool) -> None:
        self.tell(f"port{pin[1]} OnGPIO {pin[2:]} {str(is_high).lower()}")
