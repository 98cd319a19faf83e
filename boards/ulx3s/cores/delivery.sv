// Turns rows of synapses into terms for the banks. Dense rows of bytes go straight there, 16 a clock. Any other
// layout goes through six slots, three for each word, and the arbiter.
module delivery
  import cores_package::*;
(
    input logic        clk,
    input logic        rst,
    input command_t    command,
    input logic [14:0] due,
    input logic        enabled,

    input  logic         pair_valid,
    output logic         pair_taken,
    input  logic [127:0] pair_words,
    input  logic [  7:0] pair_synapses,
    input  logic [ 14:0] pair_target,

    output logic [15:0] terms_valid,
    output logic [10:0] term_rows   [16],
    output logic [31:0] term_weights[16],
    output logic        idle
);
  logic [31:0] weight_mask, weight_sign;
  logic [14:0] index_mask;
  logic [10:0] due_row;
  logic [11:0] delay_mask;
  logic [5:0] three_synapses;  // in bits
  logic has_bytes, uses_slots;

  always_ff @(posedge clk) begin
    weight_mask <= ~(32'hffffffff << command.weight_bits);
    weight_sign <= command.weight_is_signed ? weight_mask & ~(weight_mask >> 1) : 32'd0;
    index_mask <= ~(15'h7fff << command.index_bits);
    delay_mask <= ~(12'hfff << command.delay_bits);
    due_row <= command.sums[14:4] + due[14:4];
    three_synapses <= command.synapse_bits[5:0] + {command.synapse_bits[4:0], 1'b0};
    has_bytes <= command.kind == KIND_BYTES;
    uses_slots <= command.kind == KIND_DELIVERY;
  end

  // The pair that is being unpacked.
  logic [1:0][63:0] words;
  logic [1:0][6:0] left;  // synapses of each word
  logic [2:0][5:0] bits;  // where each slot's synapse starts
  logic [6:0] position;
  logic [14:0] first0, first1, first2, first3;
  logic [10:0] byte_row;
  logic [15:0] bytes_valid;
  logic has_room, is_free, is_empty, is_last;  // the last three of each word, or fewer

  assign is_free = is_empty || (has_room && is_last);
  assign pair_taken = pair_valid && enabled && is_free;

  always_ff @(posedge clk) begin
    if (has_room) begin
      for (int w = 0; w < 2; w++) left[w] <= left[w] <= 3 ? 7'd0 : left[w] - 7'd3;
      for (int k = 0; k < 3; k++) bits[k] <= bits[k] + three_synapses;
      position <= position + 7'd3;
      {is_empty, is_last} <= {is_last, left[0] <= 6};
    end
    if (is_free) begin
      words <= pair_words;
      bits <= {command.synapse_bits[4:0], 1'b0, command.synapse_bits[5:0], 6'd0};
      position <= 0;
      first0 <= command.sums + (command.walk == WALK_INDEXED ? 15'd0 : pair_target);
      byte_row <= due_row + pair_target[14:4];
    end
    bytes_valid <= pair_valid && enabled && has_bytes ? ~(16'hffff << pair_synapses[4:0]) : 16'd0;
    if (pair_taken && !has_bytes) begin
      {is_empty, is_last} <= {1'b0, pair_synapses <= 3 || command.per_word <= 3};
      left[0] <= pair_synapses > 8'(command.per_word) ? command.per_word : pair_synapses[6:0];
      left[1] <= pair_synapses > 8'(command.per_word) ? pair_synapses[6:0] - command.per_word : 7'd0;
    end
    {first1, first2, first3} <= {first0, first1, first2};
    if (rst) {left, is_empty, is_last} <= 16'b11;
  end

  logic [5:0] pushes;
  logic [3:0] banks[6];
  logic [42:0] terms[6];
  logic [5:1] is_in_slots;

  for (genvar s = 0; s < 6; s++) begin : each
    logic [14:0] address;
    logic [31:0] weight;
    delivery_slot #(64 / (s % 3 + 1)) slot (
        .clk,
        .enabled(uses_slots),
        .command,
        .weight_mask,
        .weight_sign,
        .index_mask,
        .delay_mask,
        .due,
        .valid0(has_room && left[s/3] > 7'(s % 3)),
        .word0(words[s/3]),
        .bit0(bits[s%3]),
        .position0(position + 7'(s % 3) + (s < 3 ? 7'd0 : command.per_word)),
        .first3,
        .valid5(pushes[s]),
        .address5(address),
        .weight5(weight)
    );
    assign banks[s] = address[3:0];
    assign terms[s] = {address[14:4], weight};
  end

  logic [15:0] arbitrated_valid;
  logic [42:0] arbitrated[16];
  logic arbiter_is_idle;

  bank_arbiter #(
      .LATENCY(5)
  ) arbiter (
      .clk,
      .rst,
      .pushes,
      .pushed_banks(banks),
      .pushed_terms(terms),
      .has_room,
      .valid(arbitrated_valid),
      .terms(arbitrated),
      .idle(arbiter_is_idle)
  );

  for (genvar b = 0; b < BANK_COUNT; b++) begin : to_bank
    logic [7:0] weight;
    assign weight = words[b/8][8*(b%8)+:8];
    assign term_rows[b] = has_bytes ? byte_row : arbitrated[b][42:32];
    assign term_weights[b] = has_bytes ? {{24{weight[7] && command.weight_is_signed}}, weight} : arbitrated[b][31:0];
  end
  assign terms_valid = bytes_valid | arbitrated_valid;

  always_ff @(posedge clk) is_in_slots <= {is_in_slots[4:1], !is_empty};
  assign idle = is_empty && is_in_slots == 0 && arbiter_is_idle && bytes_valid == 0;
endmodule
