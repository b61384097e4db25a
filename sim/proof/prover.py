"""Proves that core.v equals the fixed-point model for every input code, and keeps the stream protocol.

It reads the Verilog as Yosys parses it and knows nothing of how gatemint made it, so it also catches a fault
in the generator. docs/verification.md has the argument and what it trusts.

Of a core with a front end, only the classifier is proved, and not any check for unknown input.
"""

from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from ...common.core_name import classifier_module
from ...common.progress import Progress, silent
from ...common.text import counted
from ...datasets.sampling import Sampling
from ...hdl.export.description import CoreDescription, InputField, describe, with_sampling
from ...hdl.export.verilog import bare_verilog
from ...spec.chain import Chain, Reference
from ...spec.formats import union
from ...spec.model import FixedModel
from .counterexample import MAX_ENUMERATED_BITS, Counterexample, Miter
from .equality.outputs import check_equality
from .rtl.design import Design, read_design
from .rtl.handshake import check_outputs_are_registered, pipeline_function, sequence_function
from .rtl.logic import FALSE, STALE, UNKNOWN, Bits, Logic, NotProved
from .scope import CHECK_SIMULATED, CLASSIFIER_CLAIM, FRONT_SIMULATED

_ALGEBRA = "symbolic execution and linear forms"
_ENUMERATION = "symbolic execution and enumeration"
_SIMULATED = ("synthesis, placement and the UART link: the netlist and bitstream engines check those",)
_EDITED = (
    "how other tools read the edits to core.v: a blocking assignment, a delay, a short sensitivity list, a "
    "signed index or an initial value in an attribute can act otherwise in a simulator, so run it in yours"
)


class Proof(msgspec.Struct, frozen=True, kw_only=True):
    proved: bool
    method: str
    claims: tuple[str, ...] = ()
    simulated: tuple[str, ...] = ()
    """What the proof leaves to simulation."""
    reason: str | None = None
    """Why the core is not proved."""
    counterexample: Counterexample | None = None
    edited: bool = False
    """Whether core.v differs from what gatemint generates: the verdict is then on Yosys's reading of it."""


def prove(
    verilog: str,
    reference: Reference,
    description: CoreDescription,
    *,
    generated: str | None = None,
    progress: Progress = silent,
) -> Proof:
    """Returns the verdict on `verilog`. No fault in that text raises an exception.

    `generated` is the text as gatemint writes it, where `verilog` may have been edited.
    """
    verilog, generated = bare_verilog(verilog), bare_verilog(generated or verilog)
    try:
        if isinstance(reference, Chain):
            proof = _prove_chain(verilog, reference, description, generated, progress)
        else:
            proof = _prove_classifier(verilog, reference, description, progress)
    except NotProved as obstacle:
        proof = Proof(proved=False, method=_ALGEBRA, reason=str(obstacle))
    if generated == verilog:
        return proof
    method = f"{proof.method}, for Yosys's reading of an edited core.v"
    simulated = (_EDITED, *proof.simulated) if proof.proved else ()
    return replace(proof, edited=True, method=method, simulated=simulated)


def _prove_chain(
    verilog: str, chain: Chain, description: CoreDescription, generated: str, progress: Progress
) -> Proof:
    inner, module, kind = description.classifier, description.module, description.core
    start = f"\nmodule {classifier_module(module)}("
    whole = describe(chain, module, kind, description.latency_cycles, description.interval_cycles)
    if not inner or with_sampling(description, Sampling()) != replace(whole, classifier=inner):
        raise NotProved("core.json does not describe the front end and the fixed-point model")
    if sorted(inner.order) != chain.used:
        raise NotProved("core.json does not list each of the classifier's features once")
    if verilog.partition(start)[0] != generated.partition(start)[0]:
        raise NotProved("the front end has been edited, and only `compare` can check what it computes")
    described = describe(
        chain.model, classifier_module(module), kind, inner.latency_cycles, inner.interval_cycles
    )
    order = inner.order if kind == "serial" else None
    proof = _prove_classifier(verilog, chain.model, described, progress, order, inner.settling_cycles or 0)
    if not proof.proved:
        return proof
    claims = tuple(CLASSIFIER_CLAIM + claim for claim in proof.claims)
    outside = (FRONT_SIMULATED, CHECK_SIMULATED) if chain.check else (FRONT_SIMULATED,)
    return replace(proof, claims=claims, simulated=(*outside, *proof.simulated))


def _prove_classifier(
    verilog: str,
    model: FixedModel,
    description: CoreDescription,
    progress: Progress,
    order: Sequence[int] | None = None,
    settling: int = 0,
) -> Proof:
    logic, design = Logic(), read_design(verilog, progress, description.module)
    result = core_function(logic, design, model, description, progress, order, settling)
    method, miter = _ALGEBRA, Miter(logic, result, model)
    try:
        check_equality(logic, result, model, progress)
    except NotProved as obstacle:
        found = miter.search(obstacle)
        if not found and miter.input_bits <= MAX_ENUMERATED_BITS:
            method, found = _ENUMERATION, miter.enumerate(progress)
        if found:
            reason = f"core.v gives a wrong result for at least one input: {obstacle}"
            return Proof(proved=False, method=method, reason=reason, counterexample=found)
        if method == _ALGEBRA:
            raise
    still = f", once a code has stood on the input for {counted(settling, 'clock')}" * bool(settling)
    claims = (
        f"every output bit equals the fixed-point reference, for all 2^{miter.input_bits} input codes{still}",
        "no overflow: the reference is worked out in unbounded integers",
        f"each sample gives one result, in order, {counted(description.latency_cycles, 'clock')} later",
        "back-pressure loses, repeats and changes nothing; reset discards the samples in flight",
    )
    return Proof(proved=True, method=method, claims=claims, simulated=_SIMULATED)


def core_function(
    logic: Logic,
    design: Design,
    model: FixedModel,
    description: CoreDescription,
    progress: Progress,
    order: Sequence[int] | None = None,
    settling: int = 0,
) -> Bits:
    """Returns the output word as a function of the input word, once the ports and the handshake are proved.

    With `order`, the core takes those features one a clock. A pipeline may take `settling` clocks first.
    """
    latency, interval = description.latency_cycles, description.interval_cycles
    if description != describe(model, description.module, description.core, latency, interval):
        raise NotProved("core.json does not describe the fixed-point model")
    inputs = dict.fromkeys(("clk", "rst", "s_axis_tvalid", "m_axis_tready"), 1)
    inputs["s_axis_tdata"] = description.input_bits if order is None else _lane_bits(model)
    outputs = {"s_axis_tready": 1, "m_axis_tdata": description.output_bits, "m_axis_tvalid": 1}
    for ports, widths in ((design.inputs, inputs), (design.outputs, outputs)):
        if {name: len(nets) for name, nets in ports.items()} != widths:
            raise NotProved(f"the ports of {description.module} are not those that core.json describes")
    if latency < 1 or interval not in (1, latency + 1):
        raise NotProved(f"no core has a latency of {latency} clocks and an interval of {interval}")

    check_outputs_are_registered(design)
    if order is not None:
        words = [_feature_word(logic, description.inputs[n], inputs["s_axis_tdata"]) for n in order]
        first, *later = [*words, (STALE,) * inputs["s_axis_tdata"]]
        return sequence_function(design, logic, first, latency, progress, later)
    used = sum(field.bits for field in model.inputs)
    sample = (*map(logic.input, range(used)), *[UNKNOWN] * (description.input_bits - used))
    if interval == 1:
        return pipeline_function(design, logic, sample, latency, progress, settling)
    return sequence_function(design, logic, sample, latency, progress)


def _lane_bits(model: FixedModel) -> int:
    """Returns the width, rounded up to whole bytes, that holds any feature's code."""
    return max(-(-union(field.range for field in model.inputs).bits // 8), 1) * 8


def _feature_word(logic: Logic, field: InputField, width: int) -> Bits:
    bits = tuple(logic.input(field.lsb + n) for n in range(field.bits))
    return bits + (bits[-1] if field.signed else FALSE,) * (width - field.bits)
