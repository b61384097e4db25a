// A gatemint core inside your own Verilog design: it counts the samples of each class.
// The parameters come from core.json: input_bits, output_bits, the bits of outputs[0], the label, and the lsb of
// the output `unknown`, which a core may have behind a front end. A regressor has no label, and only `result` counts.
module tally #(
    parameter INPUT_BITS = 32,
    parameter OUTPUT_BITS = 16,
    parameter LABEL_BITS = 1,
    parameter UNKNOWN_LSB = OUTPUT_BITS  // past the word, if there is no such output
) (
    input clk,
    input rst,
    input [INPUT_BITS-1:0] sample,
    input sample_valid,
    output sample_ready,
    output [OUTPUT_BITS-1:0] result,
    output result_valid,
    input [LABEL_BITS-1:0] which,
    output [15:0] count  // of class `which`, since reset
);
    gatemint_core core (
        .clk(clk),
        .rst(rst),
        .s_axis_tdata(sample),
        .s_axis_tvalid(sample_valid),
        .s_axis_tready(sample_ready),
        .m_axis_tdata(result),
        .m_axis_tvalid(result_valid),
        .m_axis_tready(1'b1)
    );

    wire [LABEL_BITS-1:0] label = result[LABEL_BITS-1:0];
    wire unknown = result >> UNKNOWN_LSB;
    reg [15:0] counts[0:(1 << LABEL_BITS) - 1];
    integer n;
    always @(posedge clk)
        if (rst) for (n = 0; n < 1 << LABEL_BITS; n = n + 1) counts[n] <= 0;
        else if (result_valid && !unknown) counts[label] <= counts[label] + 1;
    assign count = counts[which];
endmodule
