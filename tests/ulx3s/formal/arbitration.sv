// Whatever the six queues hold, each term that leaves one reaches its own bank two clocks later, and a bank gets
// nothing else. Some term leaves in every clock, and the arbiter is not idle while one is on its way.
module arbitration (
    input logic         clk,
    input logic [  5:0] wanted,
    input logic [6*4-1:0] wanted_banks,
    input logic [6*2-1:0] wanted_terms,
    input logic [  3:0] bank  // any, in each clock
);
  logic rst = 1;
  logic has_room, idle;
  logic [5:0] pushes, leaving;
  logic [3:0] pushed_banks[6], bank1, bank2;
  logic [1:0] pushed_terms[6], terms[16], term, term1, term2;
  logic [15:0] valid;
  logic [2:1] is_due, is_checked = 0;

  always_comb begin
    term = 0;
    for (int s = 0; s < 6; s++) begin
      {pushed_banks[s], pushed_terms[s]} = {wanted_banks[4*s+:4], wanted_terms[2*s+:2]};
      leaving[s] = arbiter.granted[s] && arbiter.banks[s] == bank;
      if (leaving[s]) term = arbiter.heads[s];
    end
  end
  assign pushes = has_room && !rst ? wanted : '0;

  bank_arbiter #(.TERM_BITS(2)) arbiter (.*);

  always_ff @(posedge clk) begin
    rst <= 0;
    is_checked <= {is_checked[1], !rst};
    {is_due, bank1, bank2, term1, term2} <= {is_due[1], leaving != 0, bank, bank1, term, term1};
    if (!rst) begin
      assert ((leaving & (leaving - 1'b1)) == 0);
      assert ((arbiter.granted == 0) == (arbiter.filled == 0));
      if (is_checked[2]) assert (valid[bank2] == is_due[2] && (!is_due[2] || terms[bank2] == term2));
      if (idle) assert (arbiter.filled == 0 && (is_due & is_checked) == 0);
    end
  end
endmodule
