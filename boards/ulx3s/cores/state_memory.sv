// Variables and DAs, in 16 banks: word n lies in bank n % 16. It serves either one access or the delivery unit,
// which may add into every bank at once. A read is answered four clocks later.
module state_memory
  import cores_package::*;
(
    input logic clk,

    input access_t     access,
    input logic [31:0] lanes_stored[8],  // two clocks after their access

    input logic [15:0] terms_valid,
    input logic [10:0] term_rows   [16],
    input logic [31:0] term_weights[16],
    input logic [31:0] term_scale,  // a clock before the terms
    input logic        undoes,  // additions subtract

    output logic        read_valid,
    output logic [31:0] read_word,
    output logic [31:0] read_lanes[8],  // the eight words round it
    output logic [15:0] read_nonzero,   // and the sixteen
    output logic        carried
);
  logic [31:0] scale, signed_scale, left_scale1, right_scale1;
  logic [31:0] words3[16], halves3[8];
  logic [15:0] carried4;
  logic [3:0] bank1, bank2, bank3;
  logic [3:1] reads;

  assign scale = access.write || access.add ? access.data : signed_scale;

  // One register would lie too far from some multipliers. Banks k and k + 8 share a column of the chip.
  (* keep *) always_ff @(posedge clk) left_scale1 <= scale;
  (* keep *) always_ff @(posedge clk) right_scale1 <= scale;

  for (genvar b = 0; b < BANK_COUNT; b++) begin : each
    logic is_addressed, takes_lane;
    assign is_addressed = access.address[3:0] == 4'(b);
    assign takes_lane   = access.lanes[b%8] && access.address[3] == 1'(b / 8);

    state_bank bank (
        .clk,
        .row(terms_valid[b] ? term_rows[b] : access.address[14:4]),
        .writes(terms_valid[b] || takes_lane || (is_addressed && (access.write || access.add))),
        .adds(terms_valid[b] || access.add),
        .takes_lane,
        .weight(terms_valid[b] ? term_weights[b] : undoes && access.add ? -32'd1 : 32'd1),
        .scale1(b % 8 < 4 ? left_scale1 : right_scale1),
        .lane_word2(lanes_stored[b%8]),
        .word3(words3[b]),
        .carried4(carried4[b])
    );
  end

  always_comb for (int k = 0; k < 8; k++) halves3[k] = bank3[3] ? words3[8+k] : words3[k];

  always_ff @(posedge clk) begin
    signed_scale <= undoes ? -term_scale : term_scale;
    {bank1, bank2, bank3} <= {access.address[3:0], bank1, bank2};
    {read_valid, reads} <= {reads, access.read};
    read_word <= halves3[bank3[2:0]];
    for (int k = 0; k < 8; k++) read_lanes[k] <= halves3[k];
    for (int b = 0; b < 16; b++) read_nonzero[b] <= words3[b] != 0;
    carried <= carried4 != 0;
  end
endmodule
