"""Cores that are right at the full rate, and break the stream protocol in some way when they are stalled."""

import re

from amaranth import Cat, Module, Signal


def _tied_high(m, outer, inner):
    m.d.comb += inner.o.ready.eq(1)


def _overwritten(m, outer, inner):
    """The result is held, but the next one takes its place."""
    valid, word = Signal(), Signal.like(inner.o.payload)
    m.d.comb += [inner.o.ready.eq(1), outer.o.valid.eq(valid), outer.o.payload.eq(word)]
    m.d.sync += valid.eq(inner.o.valid | (valid & ~outer.o.ready))
    with m.If(inner.o.valid):
        m.d.sync += word.eq(inner.o.payload)


def _buffered(m, outer, inner):
    """This one is right: a register on the output, which holds the core back when it is full."""
    valid, word = Signal(), Signal.like(inner.o.payload)
    room = ~valid | outer.o.ready
    m.d.comb += [inner.o.ready.eq(room), outer.o.valid.eq(valid), outer.o.payload.eq(word)]
    with m.If(room):
        m.d.sync += [valid.eq(inner.o.valid), word.eq(inner.o.payload)]


def _next_dropped(m, outer, inner):
    """The result is held as it is, and those that come meanwhile are lost."""
    _buffered(m, outer, inner)
    m.d.comb += inner.o.ready.eq(1)


def _second_dropped(m, outer, inner):
    """There is room for one result behind the one that waits, but no input is held off for lack of more."""
    _buffered(m, outer, inner)
    _not_held_off(m, outer, inner, inner.o.valid & ~inner.o.ready)


def _not_held_off(m, outer, inner, full=None):
    full = outer.o.valid & ~outer.o.ready if full is None else full
    m.d.comb += outer.i.ready.eq(inner.i.ready | full)


def _repeated(m, outer, inner):
    """A result that had to wait is given twice."""
    waited = Signal()
    m.d.sync += waited.eq(outer.o.valid & ~outer.o.ready)
    m.d.comb += inner.o.ready.eq(outer.o.ready & ~waited)


def _waits_for_ready(m, outer, inner):
    """AXI4-Stream forbids this, since the other side may be waiting for `valid`."""
    m.d.comb += outer.o.valid.eq(inner.o.valid & outer.o.ready)


def _gaps_ignored(m, outer, inner):
    """After the first transfer, the core takes a word whenever it is ready, on offer or not."""
    begun = Signal()
    m.d.sync += begun.eq(outer.i.valid | begun)
    m.d.comb += inner.i.valid.eq(outer.i.valid | (begun & inner.i.ready))


FAULTS = {
    "tied high": _tied_high,
    "overwritten": _overwritten,
    "not held off": _not_held_off,
    "next dropped": _next_dropped,
    "second dropped": _second_dropped,
    "repeated": _repeated,
    "waits for ready": _waits_for_ready,
    "gaps ignored": _gaps_ignored,
}


def rewired(make_core, fault):
    """The core that `make_core` makes, with one of `FAULTS` around it, or for None a harmless register."""

    def elaborate(platform):
        m = Module()
        m.submodules.inner = inner = make_core()
        m.d.comb += [
            Cat(inner.i.valid, inner.i.payload).eq(Cat(outer.i.valid, outer.i.payload)),
            Cat(outer.o.valid, outer.o.payload).eq(Cat(inner.o.valid, inner.o.payload)),
            outer.i.ready.eq(inner.i.ready),
            inner.o.ready.eq(outer.o.ready),
            inner.marks.eq(outer.marks),
        ]
        (FAULTS[fault] if fault else _buffered)(m, outer, inner)
        return m

    outer = make_core()
    outer.elaborate = elaborate
    return outer


def with_port_tied(verilog, port, level):
    """The text of a core.v whose top module reads `level` in place of one of its inputs."""
    ports, top, rest = re.fullmatch(r"(?s)(.*?\nmodule [^;]*;)(.*?)(endmodule.*)", verilog).groups()
    tied, count = re.subn(rf"(?<!input )(?<!wire )(?<!\.)\b{port}\b", f"1'h{level}", top)
    assert count
    return ports + tied + rest
