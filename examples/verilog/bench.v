// Feeds the words in samples.hex to the tally, and prints each result and then the counts. run.py sets the parameters.
module bench;
    parameter INPUT_BITS = 32, OUTPUT_BITS = 16, LABEL_BITS = 1, CLASSES = 2, LATENCY = 1, SAMPLES = 1;
    parameter UNKNOWN_LSB = OUTPUT_BITS;

    reg clk = 0, rst = 1;
    always #1 clk = !clk;

    reg [INPUT_BITS-1:0] samples[0:SAMPLES-1];
    integer sent = 0, which;
    wire ready, result_valid;
    wire [OUTPUT_BITS-1:0] result;
    wire [15:0] count;
    always @(posedge clk) if (sent < SAMPLES && ready) sent <= sent + 1;
    always @(posedge clk) if (result_valid) $display("result %0d", result);

    tally #(INPUT_BITS, OUTPUT_BITS, LABEL_BITS, UNKNOWN_LSB) tally (
        .clk(clk),
        .rst(rst),
        .sample(samples[sent]),
        .sample_valid(sent < SAMPLES),
        .sample_ready(ready),
        .result(result),
        .result_valid(result_valid),
        .which(which[LABEL_BITS-1:0]),
        .count(count)
    );

    initial begin
        $readmemh("samples.hex", samples);
        @(posedge clk) rst <= 0;
        wait (sent == SAMPLES);
        repeat (LATENCY + 1) @(posedge clk);
        for (which = 0; which < CLASSES; which = which + 1) #1 $display("count %0d", count);
        $finish;
    end
endmodule
