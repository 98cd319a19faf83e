// Runs a program on `count` elements, 64 at a time: each instruction takes 8 clocks in all 8 lanes.
// An instruction is, from its lowest bit: a 7-bit opcode, the 6-bit numbers of the registers for its result and for
// a, b and c, a bit that makes b the immediate, and the 32-bit immediate.
module lanes
  import cores_package::*;
(
    input logic clk,
    input logic rst,

    input logic        code_write,
    input logic [ 9:0] code_address,
    input logic [63:0] code_word,
    input logic [10:0] code_length,
    input logic [10:0] prologue_length,

    input  logic        start,
    input  logic        skips_prologue,
    input  logic [15:0] count,
    input  logic [12:0] round,
    output logic        idle,

    output access_t     access,
    output logic [31:0] stored    [8],
    input  logic [31:0] read_word,
    input  logic [31:0] read_lanes[8],

    output logic        overflowed,
    output logic [30:0] overflow,  // check << 16 | neuron
    output logic        carried
);
  (* no_rw_check, ram_style = "block" *) logic [63:0] code[CODE_CAPACITY];
  logic [63:0] fetched, instruction;
  logic [10:0] fetch_at;
  logic [15:0] elements;
  logic [9:0] tile, fetch_tile;
  logic [2:0] turn, chosen;  // the lanes' element, and the lane of an instruction that serves one at a time
  logic running, issues, is_last;
  logic [6:0] op0;
  logic is_serial0;

  assign op0 = instruction[6:0];
  assign is_serial0 = op0 == OP_LOADX || op0 == OP_STOREX || op0 == OP_ADD_AT || op0 == OP_REPORT;

  always_ff @(posedge clk) begin
    if (code_write) code[code_address] <= code_word;
    fetched <= code[fetch_at[9:0]];
    if (running) turn <= turn + 1'b1;
    if (turn == 7 && running) begin
      if (issues && is_serial0 && chosen != 7) begin
        chosen <= chosen + 1'b1;
      end else begin
        chosen <= 0;
        instruction <= fetched;
        tile <= fetch_tile;
        {running, issues} <= {2{!is_last}};
        if (fetch_at + 1'b1 < code_length) begin
          fetch_at <= fetch_at + 1'b1;
        end else begin
          fetch_at <= prologue_length;
          fetch_tile <= fetch_tile + 1'b1;
          is_last <= is_last || {fetch_tile, 6'd63} >= elements - 1'b1 || &fetch_tile;
        end
      end
    end
    if (start) begin
      fetch_at <= skips_prologue ? prologue_length : 11'd0;
      elements <= count;
      {fetch_tile, issues, is_last} <= '0;
      running <= 1;
      turn <= 6;
    end
    if (rst) {running, issues} <= '0;
  end

  // What each stage needs of its instruction.
  logic [7:1] valid;
  logic [6:1] is_serial;
  logic [7:1][6:0] op;
  logic [7:1][8:0] result_address;
  logic [7:1][17:0] low_immediate;
  logic [7:1][12:0] group;  // the number of lane 0's element, over 8
  logic [7:2][7:0] active;  // the lanes that have an element, and whose turn it is
  logic [2:0] chosen1, chosen2;
  logic b_is_immediate1;
  logic [31:0] immediate1, key2;
  logic [7:0] active1;
  logic [61:0] dropped_bits5;
  logic [7:0] writes7;
  logic loads7, loads_word7, is_enabled;

  always_comb begin
    for (int k = 0; k < 8; k++) active1[k] = {group[1], 3'(k)} < elements && (!is_serial[1] || chosen1 == 3'(k));
  end

  always_ff @(posedge clk) begin
    is_enabled <= !idle;
    valid <= {valid[6:1], issues};
    is_serial <= {is_serial[5:1], is_serial0};
    op <= {op[6:1], op0};
    result_address <= {result_address[6:1], turn, instruction[12:7]};
    low_immediate <= {low_immediate[6:1], instruction[49:32]};
    group <= {group[6:1], tile, turn};
    active <= {active[6:2], valid[1] ? active1 : 8'd0};
    {chosen1, chosen2} <= {chosen, chosen1};
    b_is_immediate1 <= instruction[31];
    immediate1 <= instruction[63:32];
    case (op[1])
      OP_XOR_KEY: key2 <= immediate1;
      OP_TARGET: key2 <= {16'd0, group[1], 3'd0};
      OP_ITER: key2 <= 32'(round);
      default: key2 <= 0;
    endcase
    dropped_bits5 <= op[4] == OP_CHECK_MUL ? 62'd0 : ~({62{1'b1}} << low_immediate[4][5:0]);
    writes7 <= is_serial[6] ? active[6] : {8{valid[6]}};
    loads_word7 <= op[6] == OP_LOADX || op[6] == OP_LOAD_UNIFORM;
    loads7 <= op[6] == OP_LOADX || op[6] == OP_LOAD_UNIFORM || op[6] == OP_LOAD || op[6] == OP_TAKE;
  end
  assign idle = !running && valid == 0;

  logic [14:0] address2[8];
  logic [31:0] b2[8];
  logic [7:0] failed7;

  for (genvar k = 0; k < LANE_COUNT; k++) begin : each
    lane lane (
        .clk,
        .enabled(is_enabled),
        .a_address0({turn, instruction[18:13]}),
        .b_address0({turn, instruction[24:19]}),
        .c_address0({turn, instruction[30:25]}),
        .b_is_immediate1,
        .immediate1,
        .op1(op[1]),
        .op2(op[2]),
        .key2(op[2] == OP_TARGET ? key2 | 32'(k) : key2),
        .product_shift2(low_immediate[2][5:0]),
        .op3(op[3]),
        .op4(op[4]),
        .dropped_bits5,
        .op5(op[5]),
        .address2(address2[k]),
        .b2(b2[k]),
        .stored5(stored[k]),
        .failed7(failed7[k]),
        .writes7(writes7[k]),
        .result_address7(result_address[7]),
        .loads7,
        .loaded7(loads_word7 ? read_word : read_lanes[k])
    );
  end

  // Stage 2 asks the state memory, whose answer comes in stage 7.
  logic stores_lanes2;
  logic [14:0] base2;
  logic reports3;

  assign stores_lanes2 = op[2] == OP_STORE || op[2] == OP_TAKE;

  always_ff @(posedge clk) begin
    base2 <= immediate1[14:0] +
        (op[1] == OP_LOAD || op[1] == OP_STORE || op[1] == OP_TAKE ? {group[1][11:0], 3'd0} : 15'd0);
    access.read <= 0;
    access.write <= op[2] == OP_STOREX && active[2] != 0;
    access.add <= op[2] == OP_ADD_AT && active[2] != 0;
    access.lanes <= stores_lanes2 ? active[2] : 8'd0;
    access.address <= valid[2] ? base2 + address2[chosen2] : 15'd0;
    access.data <= valid[2] ? b2[chosen2] : 32'd0;
    reports3 <= op[2] == OP_REPORT && active[2] != 0;
  end

  // The lowest lane that fails a check has the lowest neuron. A program uses either such checks or REPORT.
  logic [7:0] failures7;
  logic [2:0] first_failure7;

  always_comb begin
    failures7 = 0;
    if (op[7] == OP_CHECK_RANGE || op[7] == OP_CHECK_ADD || op[7] == OP_CHECK_SUB || op[7] == OP_CHECK_MUL)
      failures7 = failed7 & active[7];
    first_failure7 = 0;
    for (int k = 7; k >= 0; k--) if (failures7[k]) first_failure7 = 3'(k);
  end

  always_ff @(posedge clk) begin
    overflowed <= reports3 || (failures7 != 0 && low_immediate[7][CHECK_REPORTS_OVERFLOW]);
    overflow <= reports3 ? access.data[30:0] : {low_immediate[7][14:0], group[7], first_failure7};
    carried <= failures7 != 0 && low_immediate[7][CHECK_REPORTS_CARRY];
  end
endmodule
