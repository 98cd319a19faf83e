"""The system on the board's pins, which are the same on revisions 2 and 3 of the ULX3S."""

from litex.build.generic_platform import IOStandard, Misc, Pins, Subsignal
from litex.build.io import DDROutput, SDRInput, SDROutput, SDRTristate
from litex.build.lattice import LatticeECP5Platform
from litex.gen import LiteXModule
from litex.soc.cores.clock import ECP5PLL
from migen import Cat, ClockDomain, Instance, Module, Signal
from migen.fhdl.specials import Tristate

from .memory_map import MAP
from .soc import System

CRYSTAL_HZ = 25e6
SDRAM_PHASE = 81  # degrees. docs/contributing/cores.md has the margins at its pins
LVCMOS = IOStandard("LVCMOS33")
PULL_UP = Misc("PULLMODE=UP")
PINS = [
    ("crystal", 0, Pins("G2"), LVCMOS),
    ("leds", 0, Pins("B2 C2 C1 D2 D1 E2 E1 H3"), LVCMOS),
    ("buttons", 0, Pins("R1 T1 R18 V1 U1 H16"), LVCMOS, Misc("PULLMODE=DOWN")),
    ("uart", 0, Subsignal("tx", Pins("L4")), Subsignal("rx", Pins("M1")), LVCMOS, PULL_UP),
    # The flash's clock is no ordinary pin.
    (
        "flash",
        0,
        Subsignal("cs_n", Pins("R2")),
        Subsignal("io0", Pins("W2")),
        Subsignal("io1", Pins("V2")),
        Subsignal("wp_n", Pins("Y2")),
        Subsignal("hold_n", Pins("W1")),
        LVCMOS,
        PULL_UP,
    ),
    ("sdram_clock", 0, Pins("F19"), LVCMOS, Misc("SLEWRATE=FAST")),
    (
        "sdram",
        0,
        Subsignal("a", Pins("M20 M19 L20 L19 K20 K19 K18 J20 J19 H20 N19 G20 G19")),
        Subsignal("ba", Pins("P19 N20")),
        Subsignal("dq", Pins("J16 L18 M18 N18 P18 T18 T17 U20 E19 D20 D19 C20 E18 F18 J18 J17")),
        Subsignal("dm", Pins("U19 E20")),
        Subsignal("cs_n", Pins("P20")),
        Subsignal("cke", Pins("F20")),
        Subsignal("ras_n", Pins("R20")),
        Subsignal("cas_n", Pins("T19")),
        Subsignal("we_n", Pins("T20")),
        LVCMOS,
        Misc("SLEWRATE=FAST"),
    ),
    # The ESP32's GPIO0 is on one of these, by the revision. While it is low, the ESP32 may restart the FPGA.
    ("esp32", 0, Pins("L2 F1"), LVCMOS, PULL_UP),
]


class TristateInPad:
    """LiteX would enable all data pins from one flip-flop in the fabric, too late for a write."""

    @staticmethod
    def lower(pin: SDRTristate) -> Module:
        module, out, is_off, level = Module(), Signal(), Signal(), Signal()
        module.specials += [
            SDROutput(pin.o, out, pin.clk),
            Instance("OFS1P3BX", i_SCLK=pin.clk, i_PD=0, i_SP=1, i_D=~pin.oe, o_Q=is_off, attr={"keep"}),
            SDRInput(level, pin.i, pin.clk),
            Instance("TRELLIS_IO", p_DIR="BIDIR", io_B=pin.io, i_I=out, i_T=is_off, o_O=level),
        ]
        return module


def new_platform() -> LatticeECP5Platform:
    platform = LatticeECP5Platform("LFE5U-85F-6BG381C", PINS, toolchain="trellis", name="ulx3s")
    # The user's logic gets the flash's pins only if the configuration port lets go of them.
    platform.add_platform_command("SYSCONFIG CONFIG_IOVOLTAGE=3.3 MASTER_SPI_PORT=DISABLE;")
    platform.toolchain.special_overrides = {
        **platform.toolchain.special_overrides,
        SDRTristate: TristateInPad,
    }
    return platform


class Board(LiteXModule):
    def __init__(self, platform: LatticeECP5Platform) -> None:
        self.cd_start = ClockDomain("start")
        self.cd_sdram = ClockDomain("sdram", reset_less=True)
        crystal = platform.request("crystal")
        platform.add_period_constraint(crystal, 1e9 / CRYSTAL_HZ)
        self.pll = ECP5PLL()
        self.pll.clko_div_range = (2, 129)  # or LiteX feeds back 600 MHz, and an output bears 400
        self.pll.register_clkin(crystal, CRYSTAL_HZ)
        self.pll.create_clkout(self.cd_start, MAP["clock_hz"], margin=0)
        self.pll.create_clkout(self.cd_sdram, MAP["clock_hz"], SDRAM_PHASE, margin=0, with_reset=False)
        self.specials += DDROutput(1, 0, platform.request("sdram_clock"), self.cd_sdram.clk)

        self.system = system = System(platform, platform.request("sdram"), self.cd_start)
        self.specials += Instance(
            "ranvier_cores",
            i_clk=system.cd_sys.clk,
            o_busy=Signal(),
            **{f"i_{name}": value for name, value in system.to_cores.items()},
            **{f"o_{name}": value for name, value in system.from_cores.items()},
        )

        flash, flash_pins, io0_in = system.flash, platform.request("flash"), Signal()
        self.specials += Instance("USRMCLK", i_USRMCLKI=flash.clock, i_USRMCLKTS=0)
        self.specials += Tristate(flash_pins.io0, flash.io0_out, flash.drives_io0, io0_in)
        uart, uart_pins = system.devices.uart, platform.request("uart")
        self.comb += [
            flash_pins.cs_n.eq(~flash.is_selected),
            flash_pins.wp_n.eq(1),
            flash_pins.hold_n.eq(1),
            flash.io_in.eq(Cat(io0_in, flash_pins.io1)),
            uart.outgoing.connect(uart.transmitter.sink),
            uart.receiver.source.connect(uart.queue.sink),
            uart_pins.tx.eq(uart.transmitter.pin),
            uart.receiver.pin.eq(uart_pins.rx),
            platform.request("leds").eq(system.devices.leds),
            system.devices.buttons.eq(platform.request("buttons")),
        ]
        platform.request("esp32")  # as inputs, which are pulled up
