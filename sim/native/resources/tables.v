// A rule for Yosys's techmap. One bit of a shifted constant is a truth table, and as a shifter it would be
// hundreds of gates.
(* techmap_celltype = "$shr" *)
module shifted_constant(A, B, Y);
  parameter A_SIGNED = 0, B_SIGNED = 0, A_WIDTH = 1, B_WIDTH = 1, Y_WIDTH = 1;
  parameter [A_WIDTH-1:0] _TECHMAP_CONSTMSK_A_ = 0, _TECHMAP_CONSTVAL_A_ = 0;
  input [A_WIDTH-1:0] A;
  input [B_WIDTH-1:0] B;
  output [Y_WIDTH-1:0] Y;
  localparam IS_TABLE = &_TECHMAP_CONSTMSK_A_ && !A_SIGNED && B_WIDTH <= 6 && Y_WIDTH == 1;
  localparam [63:0] ENTRIES = _TECHMAP_CONSTVAL_A_;
  wire _TECHMAP_FAIL_ = !IS_TABLE;
  generate if (IS_TABLE)
    \$lut #(.WIDTH(B_WIDTH), .LUT(ENTRIES[(1 << B_WIDTH) - 1:0])) _TECHMAP_REPLACE_ (.A(B), .Y(Y));
  endgenerate
endmodule
