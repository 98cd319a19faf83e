"""The SPI flash: a window from which the processor boots and reads, and a way to send any command."""

from litex.gen import LiteXModule
from litex.soc.interconnect import wishbone
from migen import C, Cat, If, Mux, Signal

from .memory_map import MAP

DUAL_OUTPUT_READ = 0x3B  # unlike a read on four lines, it needs no setting that differs between makers
DUMMY_CLOCKS = 8


class SpiFlash(LiteXModule):
    """SPI mode 0 at a third of the system's clock. A read stays open for the next word."""

    def __init__(self) -> None:
        self.bus = bus = wishbone.Interface()
        self.is_selected = Signal()
        self.clock = Signal()
        self.io0_out = Signal()
        self.drives_io0 = Signal()
        self.io_in = Signal(2)
        self.shifter = shifter = Signal(32, reset_less=True)

        clocks_left = Signal(6)
        pause = Signal(3)  # the chip must stay deselected for 50 ns
        is_reading, is_sending_address = Signal(), Signal()
        is_settling = Signal(reset=1)
        next_word = Signal(22, reset_less=True)
        address = bus.adr[:22]

        def stores_to(name: str) -> Signal:
            return bus.we & (address[:2] == MAP[name] // 4 % 4)

        # The pins may lie across the chip, so an answer can take 40 ns. The clock is low for two of the
        # system's clocks, and the inputs are sampled as it falls again, which leaves them 50 ns.
        shift = [
            self.clock.eq(~self.clock & ~is_settling),
            is_settling.eq(self.clock),
            If(
                self.clock,
                clocks_left.eq(clocks_left - 1),
                shifter.eq(
                    Mux(
                        is_reading & ~is_sending_address,
                        Cat(self.io_in, shifter),
                        Cat(self.io_in[1], shifter),
                    )
                ),
                If(is_sending_address & (clocks_left == DUMMY_CLOCKS + 1), self.drives_io0.eq(0)),
                If(clocks_left == 1, bus.ack.eq(~is_sending_address), is_sending_address.eq(0)),
            ),
        ]
        deselect = [self.is_selected.eq(0), self.drives_io0.eq(0), is_reading.eq(0), pause.eq(4)]
        select = [self.is_selected.eq(1), self.drives_io0.eq(1)]
        begin = (
            If(is_reading & (bus.we | (address != next_word)), deselect)
            .Elif(is_reading, clocks_left.eq(16), next_word.eq(next_word + 1))
            .Elif(stores_to("flash_end_command"), deselect, bus.ack.eq(1))
            .Elif(
                bus.we,
                select,
                shifter.eq(bus.dat_w),
                clocks_left.eq(Mux(stores_to("flash_send_word"), 32, 8)),
            )
            .Else(
                select,
                shifter.eq(Cat(C(0, 2), address, C(DUAL_OUTPUT_READ, 8))),
                clocks_left.eq(32 + DUMMY_CLOCKS),
                next_word.eq(address),
                is_reading.eq(1),
                is_sending_address.eq(1),
            )
        )
        self.sync += [
            bus.ack.eq(0),
            If(clocks_left != 0, shift)
            .Elif(pause != 0, pause.eq(pause - 1))
            .Elif(bus.cyc & bus.stb & ~bus.ack, begin),
        ]
        self.comb += [
            self.io0_out.eq(shifter[31]),
            bus.dat_r.eq(Cat(shifter[24:], shifter[16:24], shifter[8:16], shifter[:8])),
        ]
