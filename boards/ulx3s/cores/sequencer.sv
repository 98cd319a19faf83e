// Runs a list of commands from SynMem, one after another, until one says to stop or a delivery has met a carry.
module sequencer
  import cores_package::*;
(
    input logic clk,
    input logic rst,

    input  logic        start,
    input  logic [22:0] start_address,
    input  logic        start_undoes,
    output logic        busy,
    output logic [22:0] position,
    output logic        undoes,
    output logic        has_carried,

    output logic        fetch_valid,
    input  logic        fetch_ready,
    output logic [22:0] fetch_address,
    input  logic        reply_valid,
    input  logic [63:0] reply_word,

    output access_t     access,
    input  logic        read_valid,
    input  logic [31:0] read_word,

    output command_t    command,
    output logic [14:0] due,
    output logic [12:0] round,
    output logic        code_write,
    output logic [ 9:0] code_address,

    output logic scans,
    input  logic scanning,
    input  logic has_flags,
    output logic runs,
    input  logic units_are_idle,  // as they were a clock ago
    input  logic carried
);
  typedef enum logic [2:0] {
    STOPPED,
    FETCHING,
    ASKING,
    LOADING,
    SCANNING,
    RUNNING,
    ENDING
  } phase_t;
  phase_t phase;

  logic [64*COMMAND_WORDS-1:0] words;
  logic [10:0] unasked, received;
  logic [2:0] clocks;  // in this phase, up to 7
  logic [1:0] answers;
  logic is_skipped;

  assign command = words[COMMAND_BITS-1:0];
  assign busy = phase != STOPPED;
  assign fetch_valid = unasked != 0;
  assign code_write = phase == LOADING && reply_valid;
  assign code_address = received[9:0];

  always_ff @(posedge clk) begin
    access <= '0;
    {scans, runs} <= '0;
    if (clocks != 7) clocks <= clocks + 1'b1;
    if (fetch_valid && fetch_ready) {fetch_address, unasked} <= {fetch_address + 1'b1, unasked - 1'b1};
    if (reply_valid) received <= received + 1'b1;
    if (carried && command.watches_carries) has_carried <= 1;

    case (phase)
      STOPPED: begin
        if (start) begin
          {position, fetch_address} <= {2{start_address}};
          {unasked, received} <= {11'(COMMAND_WORDS), 11'd0};
          {undoes, has_carried} <= {start_undoes, 1'b0};
          phase <= FETCHING;
        end
      end
      FETCHING: begin
        // A word takes whatever SynMem shows until its reply has come, since `reply_valid` arrives late in a clock.
        for (int w = 0; w < COMMAND_WORDS; w++) if (received == 11'(w)) words[64*w+:64] <= reply_word;
        {clocks, answers} <= '0;
        if (received == 11'(COMMAND_WORDS)) phase <= command.kind == KIND_STOP ? STOPPED : ASKING;
      end
      ASKING: begin
        if (clocks < 3) begin
          access.read <= 1;
          access.address <= clocks == 0 ? command.period : clocks == 1 ? command.gate : command.due;
        end
        if (read_valid) answers <= answers + 1'b1;
        if (read_valid && answers == 0) is_skipped <= read_word != 0;
        if (read_valid && answers == 1) is_skipped <= is_skipped || read_word == 0;
        if (read_valid && answers == 2) begin
          due <= read_word[14:0];
          scans <= !is_skipped && command.flag_count != 0;
          phase <= is_skipped ? ENDING : SCANNING;
        end
      end
      SCANNING: begin
        if (!scans && !scanning) begin
          if (command.flag_count != 0 && !has_flags && command.kind != KIND_COLLECTIVE) begin
            phase <= ENDING;
          end else begin
            {unasked, received} <= {command.code_length, 11'd0};
            phase <= LOADING;
          end
        end
      end
      LOADING: begin
        {round, clocks} <= '0;
        runs <= received == command.code_length;
        if (received == command.code_length) phase <= RUNNING;
      end
      RUNNING: begin
        if (clocks >= 2 && units_are_idle) begin
          round  <= round + 1'b1;
          clocks <= 0;
          if (round + 1'b1 < command.rounds) runs <= 1;
          else phase <= ENDING;
        end
      end
      default: begin
        // The last terms take some clocks to show a carry.
        if (!command.watches_carries || clocks == 7) begin
          if (has_carried || undoes) begin
            phase <= STOPPED;
          end else begin
            {position, fetch_address} <= {2{position + 23'(COMMAND_WORDS) + 23'(command.code_length)}};
            {unasked, received} <= {11'(COMMAND_WORDS), 11'd0};
            phase <= FETCHING;
          end
        end
      end
    endcase
    if (rst) begin
      phase   <= STOPPED;
      unasked <= 0;
    end
  end
endmodule
