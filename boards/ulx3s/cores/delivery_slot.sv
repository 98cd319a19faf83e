// Takes one synapse a clock out of a word, by the connection's layout, and finds its weight and its place in the DA.
// A name's digit is the number of clocks since the synapse was chosen.
module delivery_slot
  import cores_package::*;
#(
    parameter int BITS = 64  // of the widest synapse that can lie in this slot
) (
    input logic        clk,
    input logic        enabled,
    input command_t    command,
    input logic [31:0] weight_mask,
    input logic [31:0] weight_sign,
    input logic [14:0] index_mask,
    input logic [11:0] delay_mask,
    input logic [14:0] due,

    input logic        valid0,
    input logic [63:0] word0,
    input logic [ 5:0] bit0,
    input logic [ 6:0] position0,  // among the synapses of its pair of words
    input logic [14:0] first3,     // the address of that pair's first target, in the ring's element 0

    output logic        valid5,
    output logic [14:0] address5,
    output logic [31:0] weight5
);
  localparam int OFFSET_BITS = $clog2(BITS);

  // With its long steps first, a shifter drops the unwanted bits early and is smaller.
  function automatic logic [63:0] from_bit(logic [63:0] bits, logic [5:0] first);
    from_bit = bits >> {first[5:4], 4'd0} >> {first[3:2], 2'd0} >> first[1:0];
  endfunction

  logic [BITS-1:0] synapse1;
  logic [6:0] position1;
  logic [31:0] bits2, field3, weight4;
  logic [14:0] place2, place3, delay3, target4;
  logic [11:0] delay2;
  logic [15:0] element4;
  logic valid1, valid2, valid3, valid4;

  always_ff @(posedge clk) begin
    {valid1, valid2, valid3, valid4, valid5} <= {valid0, valid1, valid2, valid3, valid4};
    if (enabled) begin
      synapse1 <= BITS'(from_bit(word0, bit0));
      position1 <= position0;

      bits2 <= 32'(from_bit(64'(synapse1), 6'(command.weight_offset[OFFSET_BITS-1:0])));
      delay2 <= 12'(from_bit(64'(synapse1), 6'(command.delay_offset[OFFSET_BITS-1:0]))) & delay_mask;
      place2 <= command.walk == WALK_INDEXED ? synapse1[14:0] & index_mask : 15'(position1);

      field3 <= (bits2 & weight_sign) != 0 ? bits2 | ~weight_mask : bits2 & weight_mask;
      delay3 <= 15'(delay2) * command.stride;
      place3 <= place2 * command.pitch;

      weight4 <= command.has_threshold ? 32'($signed(field3) >= $signed(command.threshold)) : field3;
      element4 <= 16'(due) + 16'(delay3);
      target4 <= first3 + place3;

      weight5 <= weight4;
      address5 <= target4 + 15'(element4 >= command.ring_words ? element4 - command.ring_words : element4);
    end
  end
endmodule
