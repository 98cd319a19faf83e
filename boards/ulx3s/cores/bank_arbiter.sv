// Queues the terms of each delivery slot, and passes at most one a clock to each bank. Where several want the same
// bank the lowest slot goes first. No slot starves, since all of them stop once any queue is crowded.
module bank_arbiter #(
    parameter int SLOTS = 6,
    parameter int BANK_BITS = 4,
    parameter int TERM_BITS = 43,
    parameter int DEPTH_BITS = 4,
    parameter int LATENCY = 6  // a slot pushes at most so many clocks after it last saw `has_room`
) (
    input logic clk,
    input logic rst,

    input  logic [    SLOTS-1:0] pushes,
    input  logic [BANK_BITS-1:0] pushed_banks[SLOTS],
    input  logic [TERM_BITS-1:0] pushed_terms[SLOTS],
    output logic                 has_room,

    output logic [2**BANK_BITS-1:0] valid,
    output logic [   TERM_BITS-1:0] terms[2**BANK_BITS],
    output logic                    idle
);
  localparam int BANKS = 2 ** BANK_BITS;
  localparam int SLOT_BITS = $clog2(SLOTS);

  logic [SLOTS-1:0] filled, granted, crowded;
  logic [BANKS-1:0] chosen;
  logic [2:1] was_filled;  // so many clocks ago. `chosen` and `valid` say the same, but lie all over the chip
  logic [BANK_BITS-1:0] banks[SLOTS];
  logic [TERM_BITS-1:0] heads[SLOTS];
  // Yosys runs out of memory if it looks for a RAM with so many ports.
  (* ram_style = "logic" *) logic [TERM_BITS-1:0] popped[SLOTS];
  logic [SLOT_BITS-1:0] winners[BANKS];

  for (genvar s = 0; s < SLOTS; s++) begin : each
    logic [DEPTH_BITS:0] level;
    fifo #(
        .WIDTH(BANK_BITS + TERM_BITS),
        .DEPTH_BITS(DEPTH_BITS)
    ) queue (
        .clk,
        .rst,
        .push(pushes[s]),
        .pushed({pushed_banks[s], pushed_terms[s]}),
        .pop(granted[s]),
        .head({banks[s], heads[s]}),
        .filled(filled[s]),
        .level
    );
    assign crowded[s] = 32'(level) + LATENCY + 2 > 2 ** DEPTH_BITS;
  end

  always_comb begin
    granted = filled;
    if (filled != 0) begin
      for (int s = 1; s < SLOTS; s++) begin
        for (int lower = 0; lower < s; lower++) if (filled[lower] && banks[lower] == banks[s]) granted[s] = 0;
      end
    end
  end

  always_ff @(posedge clk) begin
    has_room <= crowded == 0;
    chosen   <= 0;
    for (int s = SLOTS - 1; s >= 0; s--) begin
      if (filled[s]) begin
        popped[s] <= heads[s];
        for (int b = 0; b < BANKS; b++) if (banks[s] == BANK_BITS'(b)) {chosen[b], winners[b]} <= {1'b1, SLOT_BITS'(s)};
      end
    end
    valid <= chosen;
    for (int b = 0; b < BANKS; b++) if (chosen[b]) terms[b] <= popped[winners[b]];
    was_filled <= {was_filled[1], filled != 0};
    if (rst) {chosen, valid} <= '0;
  end

  assign idle = filled == 0 && was_filled == 0;
endmodule
