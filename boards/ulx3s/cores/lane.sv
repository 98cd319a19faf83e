// One lane: the registers of eight elements, and their arithmetic. An instruction takes stages 0 to 7, and the
// elements take turns, so a result is written just before its element's next instruction reads it.
// A name's digit is the stage in which it is valid.
module lane
  import cores_package::*;
(
    input logic clk,
    input logic enabled,  // an idle lane saves power, and time in simulation

    input logic [ 8:0] a_address0,
    input logic [ 8:0] b_address0,
    input logic [ 8:0] c_address0,
    input logic        b_is_immediate1,
    input logic [31:0] immediate1,
    input logic [ 6:0] op1,
    input logic [ 6:0] op2,
    input logic [31:0] key2,             // that of XOR_KEY, or what TARGET or ITER yields, or 0
    input logic [ 5:0] product_shift2,
    input logic [ 6:0] op3,
    input logic [ 6:0] op4,
    input logic [61:0] dropped_bits5,    // those that a product's shift removes
    input logic [ 6:0] op5,

    output logic [14:0] address2,
    output logic [31:0] b2,
    output logic [31:0] stored5,
    output logic        failed7,

    input logic        writes7,
    input logic [ 8:0] result_address7,
    input logic        loads7,
    input logic [31:0] loaded7
);
  (* no_rw_check, ram_style = "block" *) logic [31:0] registers[8*REGISTER_COUNT];
  logic [31:0] a1, b1, c1, a2, c2, result7;
  // Opcodes are decoded a stage early, since the result must still cross the chip to all lanes. These are for stage 2.
  logic divides, adds, is_signed, takes_bitwise, takes_c, shifts_in, compares, b_if_less, b_unless_less;
  logic [1:0] bitwise_kind;

  always_ff @(posedge clk) begin
    a1 <= registers[a_address0];
    b1 <= registers[b_address0];
    c1 <= registers[c_address0];
    if (writes7) registers[result_address7] <= loads7 ? loaded7 : result7;
    a2 <= a1;
    b2 <= b_is_immediate1 ? immediate1 : b1;
    c2 <= c1;
    divides <= op1 == OP_DIVIDE_STEP;
    adds <= op1 == OP_ADD || op1 == OP_CHECK_ADD;
    is_signed <= op1 != OP_MUL_HIGH;
    takes_c <= op1 == OP_SELECT;
    shifts_in <= op1 == OP_DIVIDE_STEP || op1 == OP_SHIFT_IN;
    compares <= op1 == OP_EQ;
    b_if_less <= op1 == OP_MAX || op1 == OP_STORE || op1 == OP_TAKE;
    b_unless_less <= op1 == OP_MIN || op1 == OP_STORE || op1 == OP_TAKE;
    takes_bitwise <= !(op1 == OP_SELECT || op1 == OP_DIVIDE_STEP || op1 == OP_SHIFT_IN ||
                       op1 == OP_TARGET || op1 == OP_ITER || op1 == OP_EQ || op1 == OP_LT);
    bitwise_kind <= op1 == OP_AND ? 2'd0 : op1 == OP_OR ? 2'd1 : op1 == OP_XOR || op1 == OP_XOR_KEY ? 2'd2 : 2'd3;
  end
  assign address2 = a2[14:0];

  // Stages 2 and 3: all that needs no multiplier or shifter.
  logic count_fits;
  logic [31:0] left, bitwise, doubled;
  logic [32:0] right, sum, sum3;
  logic [31:0] b3, plain3, plain4, plain5, plain6;
  logic [5:0] shift3, shift4, shift5;
  logic is_above3, is_equal3, is_tested3, fails4, fails5, fails6;
  logic takes_sum3, divides3, orders3, b_if_less3, b_unless_less3;

  always_comb begin
    left = divides ? {a2[30:0], c2[31]} : a2;
    right = {b2[31] && !divides, b2} ^ {33{!adds}};
    sum = {left[31] && !divides, left} + right + 33'(!adds);
    count_fits = b2[31:5] == 0;
    doubled = divides ? {1'b0, left[30:0]} : {a2[30:0], b2[31]};
    bitwise = bitwise_kind[1] ? (bitwise_kind[0] ? a2 : a2 ^ b2) : (bitwise_kind[0] ? a2 | b2 : a2 & b2);
  end

  always_ff @(posedge clk) begin
    if (enabled) begin
      plain3 <= ((takes_bitwise ? bitwise : 32'd0) | (takes_c ? c2 : 32'd0) | (shifts_in ? doubled : 32'd0)) ^ key2;
      {sum3, b3, is_above3, is_tested3} <= {sum, b2, $signed(c2) < $signed(a2), c2 != 0};
      is_equal3 <= compares && a2 == b2;
      {b_if_less3, b_unless_less3} <= takes_c ? {2{a2 != 0}} : {b_if_less, b_unless_less};
      {takes_sum3, divides3, orders3} <= {op2 == OP_ADD || op2 == OP_SUB, divides, op2 == OP_LT};
      // Bit 32 of a difference says that a is less than b.
      if (takes_sum3 || (divides3 && !sum3[32])) plain4 <= {sum3[31] || divides3, sum3[30:0]};
      else if (sum3[32] ? b_if_less3 : b_unless_less3) plain4 <= b3;
      else plain4 <= plain3 | 32'(is_equal3 || (orders3 && sum3[32]));
      case (op3)
        OP_CHECK_RANGE: fails4 <= sum3[32] || is_above3;
        OP_CHECK_MUL: fails4 <= is_tested3;  // if stage 5 finds that it wraps
        default: fails4 <= is_tested3 && sum3[32] != sum3[31];
      endcase
      // Every shift is to the right. SHL starts in the upper half.
      case (op2)
        OP_SHL: shift3 <= count_fits ? 6'd32 - b2[5:0] : 6'd0;
        OP_SHR, OP_SAR: shift3 <= count_fits ? b2[5:0] : 6'd32;
        OP_MUL_HIGH: shift3 <= 6'd32;
        OP_MULSHIFT_DOWN, OP_MULSHIFT_ZERO: shift3 <= product_shift2;
        default: shift3 <= 6'd0;
      endcase
      {plain5, plain6} <= {plain4, plain5};
      {fails5, fails6} <= {fails4, fails5};
      {shift4, shift5} <= {shift3, shift4};
    end
  end
  assign stored5 = plain5;

  // Stages 2 and 3: the 64-bit product, from four of the FPGA's multipliers.
  logic signed [16:0] a_low, a_high, b_low, b_high;
  logic signed [33:0] low_high3, high_low3;
  logic [31:0] low_low3, high_high3;
  logic [63:0] product4;

  assign a_low  = {1'b0, a2[15:0]};
  assign b_low  = {1'b0, b2[15:0]};
  assign a_high = {a2[31] && is_signed, a2[31:16]};
  assign b_high = {b2[31] && is_signed, b2[31:16]};

  always_ff @(posedge clk) begin
    if (enabled) begin
      low_low3 <= a2[15:0] * b2[15:0];
      low_high3 <= a_low * b_high;
      high_low3 <= a_high * b_low;
      high_high3 <= a_high * b_high;
      product4 <= {{high_high3, low_low3[31:16]} + 48'(low_high3) + 48'(high_low3), low_low3[15:0]};
    end
  end

  // Stages 4 to 6: shift, round and saturate.
  logic [63:0] wide5;
  logic [31:0] shifted6, rounded6;
  logic shifts_left4, shifts_right4, keeps_sign4, truncates5, rounds_up6, exceeds6, is_negative6, failed6;
  logic saturates6, is_shifted6, checks6, checks_product6;

  assign rounded6 = shifted6 + 32'(rounds_up6);
  assign failed6 = fails6 && (!checks_product6 || exceeds6);

  always_ff @(posedge clk) begin
    if (enabled) begin
      {shifts_left4, shifts_right4, keeps_sign4} <= {op3 == OP_SHL, op3 == OP_SHR || op3 == OP_SAR, op3 == OP_SAR};
      if (shifts_left4) wide5 <= {plain4, 32'd0};
      else wide5 <= shifts_right4 ? {{32{plain4[31] && keeps_sign4}}, plain4} : product4;
      truncates5 <= op4 == OP_MULSHIFT_ZERO;
      rounds_up6 <= truncates5 && wide5[63] && (wide5[61:0] & dropped_bits5) != 0;
      // With its long steps first, a shifter drops the unwanted bits early and is a quarter smaller.
      shifted6 <= 32'($signed(wide5) >>> {shift5[5:4], 4'd0} >>> {shift5[3:2], 2'd0} >>> shift5[1:0]);
      exceeds6 <= ((wide5[62:31] ^ {32{wide5[63]}}) & ~dropped_bits5[31:0]) != 0;
      is_negative6 <= wide5[63];
      saturates6 <= op5 == OP_MULSHIFT_DOWN || op5 == OP_MULSHIFT_ZERO;
      is_shifted6 <= op5 == OP_MUL || op5 == OP_MUL_HIGH || op5 == OP_SHL || op5 == OP_SHR || op5 == OP_SAR;
      checks6 <= op5 == OP_CHECK_RANGE || op5 == OP_CHECK_ADD || op5 == OP_CHECK_SUB || op5 == OP_CHECK_MUL;
      checks_product6 <= op5 == OP_CHECK_MUL;
      if (saturates6 && exceeds6) result7 <= {is_negative6, {31{!is_negative6}}};
      else if (saturates6 || is_shifted6) result7 <= rounded6;
      else result7 <= checks6 ? 32'(failed6) : plain6;
      failed7 <= failed6;
    end
  end
endmodule
