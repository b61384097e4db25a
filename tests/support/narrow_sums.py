"""Faults in the generator of a front end: a sum that is masked, or a register that is a bit too narrow."""

from amaranth import Mux, Shape
from gatemint.hdl.front import image, readout, signal, sums
from gatemint.hdl.values import register


def mask_sums(monkeypatch):
    """Every running sum keeps its declared width, and only six bits of its value."""

    def masked(condition, chosen, otherwise):
        value = Mux(condition, chosen, otherwise)
        return value & 63 if getattr(condition, "name", "") == "starting" else value

    monkeypatch.setattr(sums, "Mux", masked)


def narrow_lane(monkeypatch, lane):
    """One band's sums, and the RAM that holds them, lack their top bit."""
    right = sums.LogSums.__init__

    def narrowed(self, spec):
        self.lanes[lane] -= 1
        right(self, spec)

    monkeypatch.setattr(sums.LogSums, "__init__", narrowed)


def narrow_register(monkeypatch, wanted):
    """The register of this name lacks its top bit, and what reads it sees the width that it should have."""

    def narrowed(m, name, value, shape=None):
        if name != wanted:
            return register(m, name, value, shape)
        whole = Shape.cast(value.shape() if shape is None else shape)
        wide = (register(m, name, value, Shape(whole.width - 1, whole.signed)) + 0)[: whole.width]
        return wide.as_signed() if whole.signed else wide

    for module in (image, readout, signal, sums):
        monkeypatch.setattr(module, "register", narrowed)
