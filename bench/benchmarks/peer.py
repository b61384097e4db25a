"""The peer, alkaid: its circuit for given integer weights, and a search over its widths."""

from __future__ import annotations

import itertools
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
from gatemint.quantize.goals.domain import Domain
from gatemint.quantize.goals.output_stage import OutputStage
from gatemint.quantize.goals.values.stage import ValueStage, shifts_of
from gatemint.quantize.network.rounding.assembly import DyadicLayer, assemble, unit_frame, unit_layers
from gatemint.quantize.options import QuantizeOptions
from gatemint.spec.formats import Range
from gatemint.spec.model import FixedModel
from gatemint.spec.ops import Dense, Lookup, Op, Relu, Requantize
from gatemint.train.model import FloatModel
from joblib import Parallel, delayed
from size_harness import Size, measure

if TYPE_CHECKING:
    from alkaid.types import CombLogic

Answer = Callable[[np.ndarray], np.ndarray]
"""A function that returns output codes for input codes."""
_STAGE = ValueStage("value")  # the peer rounds the model as it is, in the label's units


@dataclass(frozen=True)
class PeerDesign:
    model: FixedModel
    logic: CombLogic
    widths: str


def to_alkaid(model: FixedModel, hidden_bits: int | None = None, span: Range | None = None) -> CombLogic:
    """Returns alkaid's graph for the same integers. Activations wrap past `hidden_bits`, its default.

    Likewise the readout wraps past the bits of `span`.
    """
    from alkaid.trace import FVArray, trace

    signed = np.array([field.range.signed for field in model.inputs], dtype=int)
    bits = np.array([field.bits for field in model.inputs])
    inputs = FVArray.from_kif(signed, bits - signed, np.zeros_like(bits))

    def apply(op: Op, values: FVArray, top_bits: int | None) -> FVArray:
        match op:
            case Dense():
                return values @ np.array(op.weights, dtype=float).T + np.array(op.bias, dtype=float)
            case Requantize():
                values = values * 0.5 ** np.array(op.shifts)
                return values.quantize(f=0) if top_bits is None else values.relu(i=top_bits, f=0)
            case Lookup():
                address = values.quantize(1, op.domain.bits - 1, 0, overflow_mode="SAT")
                table = address.apply(lambda x: op.apply(np.rint(x).astype(np.int64)).astype(float))
                return table.quantize(0, max(op.entries).bit_length(), 0)
        assert isinstance(op, Relu)
        return values  # alkaid rectifies and narrows in one step, which the Requantize after it does

    values = inputs
    for before, op in zip((None, *model.ops), model.ops, strict=False):
        values = apply(op, values, (hidden_bits or 40) if isinstance(before, Relu) else None)
    outputs = []
    if model.has_label:
        outputs.append(values[0] >= 0 if len(values) == 1 else np.argmax(values))
    if model.readout:
        for op in model.readout.ops:
            values = apply(op, values, None)
        outputs += list(values.quantize(int(span.signed), span.bits - span.signed, 0) if span else values)
    return trace(inputs, outputs, keep_dead_inputs=True)


def answer(logic: CombLogic) -> Answer:
    return lambda codes: np.rint(logic.predict(codes.astype(np.float64))).astype(np.int64)


def depth(logic: CombLogic) -> int:
    """Returns the most operations that take time on one path. That many stages hold about one each."""
    depths: list[int] = []
    for op in logic.ops:
        before = max((logic.ops[n].latency for n in op.input_ids), default=op.latency)
        depths.append(max((depths[n] for n in op.input_ids), default=0) + (op.latency > before))
    return max(depths)


def peer_files(logic: CombLogic, *, stages: int, ternary: bool) -> dict[str, str]:
    """Returns Verilog for a module `top` with a register on each input, and `stages` stages after it."""
    from alkaid.codegen import RTLModel
    from alkaid.trace import to_pipeline

    with tempfile.TemporaryDirectory() as name:
        machine = to_pipeline(logic, n_stages=stages, verbose=False)
        RTLModel(machine, name, prj_name="top", ternary_fuse=ternary).write()
        files = [path for path in Path(name, "src").rglob("*.*") if "wrapper" not in path.name]
        return {path.name: path.read_text() for path in files}


def measure_peer(logic: CombLogic, stages: int, seeds: tuple[int, ...]) -> Size:
    """Returns the smaller of alkaid's circuits with and without three-input adders."""
    forms = [peer_files(logic, stages=stages, ternary=ternary) for ternary in (True, False)]
    sizes = Parallel(n_jobs=2, prefer="threads")(delayed(measure)(files, seeds=seeds) for files in forms)
    return min(sizes, key=lambda size: size.cells)


def search_widths(
    model: FloatModel, rows: np.ndarray, options: QuantizeOptions, good: Callable[[FixedModel, Answer], bool]
) -> PeerDesign:
    """Returns the cheapest design, by alkaid's own estimate, among all the widths that are `good`.

    Inputs, weights and activations each have one width. The features either share a binary point, as is
    usual, or are scaled one by one, as gatemint's are. Activations round to nearest at no cost, through the
    bias, and lose as many top bits as they can. A regressor's output, like gatemint's, has a free offset in
    place of its last bias, and it loses as many bits as it can at both ends.
    """
    domain = Domain.of(model.features, rows, options)
    ending = OutputStage.of(model, options) if model.classes else _STAGE
    output = _Output(good) if model.classes else _Value(good, model, rows)
    activations = range(3, 15) if len(model.layers) > 1 else [0]
    designs = []
    for shared in (True, False):
        found: list[tuple[int, ...]] = []
        for widths in sorted(itertools.product(range(3, 17), range(3, 17), activations), key=sum):
            if any(all(a <= b for a, b in zip(other, widths, strict=True)) for other in found):
                continue
            fixed = _round_uniformly(model, domain, rows, ending, shared, *widths)
            if fixed := output.narrowest(fixed):
                found.append(widths)
                label = "inputs {}, weights {}, activations {}".format(*widths)
                designs.append((fixed, f"{label}, {'one binary point' if shared else 'scaled by feature'}"))

    def narrowest(fixed: FixedModel) -> CombLogic:
        span = output.span(fixed)
        logic = to_alkaid(fixed, span=span)
        full = max((span.bits for ranges in fixed.ranges[3::3] for span in ranges), default=0)
        for bits in range(full - 1, 0, -1):
            if not good(fixed, answer(narrower := to_alkaid(fixed, bits, span))):
                break
            logic = narrower
        return logic

    shortlist = sorted(designs, key=lambda design: to_alkaid(design[0]).cost)[:5]
    narrowed = [PeerDesign(fixed, narrowest(fixed), label) for fixed, label in shortlist]
    return min(narrowed, key=lambda design: design.logic.cost)


@dataclass(frozen=True)
class _Output:
    """A classifier's outputs, which stay as they are."""

    good: Callable[[FixedModel, Answer], bool]

    def narrowest(self, fixed: FixedModel) -> FixedModel | None:
        """Returns the model with the narrowest output that is good, or None if none is."""
        return fixed if self.good(fixed, fixed.predict) else None

    def span(self, fixed: FixedModel) -> Range | None:
        """Returns the only output codes that need to be right, or None for all."""
        return None


@dataclass(frozen=True)
class _Value(_Output):
    model: FloatModel
    rows: np.ndarray

    def narrowest(self, fixed: FixedModel) -> FixedModel | None:
        last = Dense(fixed.ops[-1].weights, (0,))
        fixed, found = msgspec.structs.replace(fixed, ops=(*fixed.ops[:-1], last)), None
        for shift in shifts_of(fixed):
            errors = self._values - _STAGE.ending(fixed, shift, 0.0).run(self.rows).answers
            narrower = _STAGE.ending(fixed, shift, (errors.max() + errors.min()) / 2)
            if not self.good(narrower, narrower.predict):
                break
            found = narrower
        return found

    def span(self, fixed: FixedModel) -> Range | None:
        codes = fixed.run(self.rows).codes
        span = Range(int(codes.min()), int(codes.max()))
        return span if self.good(fixed, answer(to_alkaid(fixed, span=span))) else None

    @cached_property
    def _values(self) -> np.ndarray:
        return self.model.predict(self.rows)


def _round_uniformly(
    model: FloatModel,
    domain: Domain,
    rows: np.ndarray,
    ending: OutputStage,
    shared: bool,
    input_bits: int,
    weight_bits: int,
    activation_bits: int,
) -> FixedModel:
    narrower = (domain.exponents.max() - domain.exponents) * shared
    inputs = [domain.field(index, max(input_bits - int(less), 1)) for index, less in enumerate(narrower)]
    input_fracs, origin = unit_frame(domain, inputs)
    layers = unit_layers(model, domain)
    layers[0][:, -1] += layers[0][:, :-1] @ origin
    values, fracs, rounded = domain.to_unit(rows) - origin, input_fracs, []
    for layer in layers:
        per_step = np.ldexp(layer[:, :-1], -fracs)
        frac = weight_bits - 1 - np.frexp(np.abs(per_step).max())[1]
        weights = np.ldexp(np.rint(np.ldexp(per_step, frac)), fracs - frac)
        bias = np.ldexp(np.rint(np.ldexp(layer[:, -1], frac)), -frac)
        if layer is layers[-1]:
            rounded.append(DyadicLayer(weights, bias))
        else:
            values = np.maximum(values @ layer[:, :-1].T + layer[:, -1], 0)
            fracs = np.full(len(layer), min(activation_bits - np.frexp(values.max())[1], frac))
            rounded.append(DyadicLayer(weights, bias + (fracs < frac) * 0.5 ** (fracs + 1), fracs))
    return assemble(inputs, input_fracs, rounded, model.classes, ending)
