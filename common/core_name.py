"""What a core is called: its Verilog module, and the prefix of everything in core.h."""

import re

from .errors import InputError

MODULE = "gatemint_core"
PREFIX = "gatemint"
IDENTIFIER = "[A-Za-z][A-Za-z0-9_]{0,63}"
"""In both Verilog and C, which keeps those that start with an underscore for itself."""

# Of SystemVerilog 2017, which has all of Verilog's, and the few more that Icarus reserves.
_KEYWORDS = """
accept_on alias always always_comb always_ff always_latch and assert assign assume automatic before begin bind
bins binsof bit bool break buf bufif0 bufif1 byte case casex casez cell chandle checker class clocking cmos
config const constraint context continue cover covergroup coverpoint cross deassign default defparam design
disable dist do edge else end endcase endchecker endclass endclocking endconfig endfunction endgenerate
endgroup endinterface endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable
endtask enum event eventually expect export extends extern final first_match for force foreach forever fork
forkjoin function generate genvar global highz0 highz1 if iff ifnone ignore_bins illegal_bins implements
implies import incdir include initial inout input inside instance int integer interconnect interface intersect
join join_any join_none large let liblist library local localparam logic longint macromodule matches medium
modport module nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output
package packed parameter pmos posedge primitive priority program property protected pull0 pull1 pulldown
pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence rcmos real realtime ref
reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0 rtranif1 s_always s_eventually
s_nexttime s_until s_until_with scalared sequence shortint shortreal showcancelled signed small soft solve
specify specparam static string strong strong0 strong1 struct super supply0 supply1 sync_accept_on
sync_reject_on table tagged task this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0
tri1 triand trior trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var
vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within wone wor wreal
xnor xor
"""


def check_name(name: str | None) -> None:
    if name is not None and not re.fullmatch(IDENTIFIER, name):
        raise InputError(
            f"--name must be a letter and then up to 63 letters, digits and underscores, not {name!r}"
        )
    if name in _KEYWORDS.split():
        raise InputError(f"--name cannot be {name!r}, which is a keyword of Verilog: try {name}_core")


def classifier_module(module: str) -> str:
    """Returns the name of the classifier's module within a core that has a front end."""
    return f"{module}_classifier"
