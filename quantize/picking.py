"""Takes another circuit of a finished search in place of the one that it chose, for `--pick`."""

from collections.abc import Sequence

from msgspec.structs import replace

from ..common.errors import InputError
from ..common.notices import warning
from .quantizer import PreparedRows, dropped_features
from .results import KeptCircuit, Quantization, SearchSummary


def pick_circuit(rows: PreparedRows, search: SearchSummary, kept: Sequence[KeptCircuit]) -> Quantization:
    """Returns the kept circuit of the size in `--pick`, measured anew, with the search's summary.

    Its size was asked for, as with `max_cells`, so to miss the goal `smallest` is only worth a warning.
    """
    cells = rows.options.pick
    circuit = next((one for one in kept if one.logic_cells == cells), None)
    if circuit is None:
        sizes = ", ".join(str(one.logic_cells) for one in kept)
        raise InputError(f"--pick {cells!r} is not a size on this run's front: give one of {sizes}")
    fitted, probes = rows.fidelity(circuit.model)
    # A quick estimate may come to the same size, but the search lists the circuits that it kept first.
    place = next((n for n, one in enumerate(search.candidates) if one.logic_cells == cells), None)
    notices = [one for one in search.notices if one.code == "input-range"]
    checked, unknown_notices = rows.limiter.checked(circuit.model)
    notices += unknown_notices
    if circuit.loss:
        remedy = next((f"; --pick {one.logic_cells} keeps it" for one in kept if one.loss is None), "")
        notices.append(warning("picked-less-accurate", f"in the picked circuit, {circuit.loss}{remedy}"))
    summary = replace(
        search,
        meets_goal=circuit.loss is None,
        fitted=fitted,
        probes=probes,
        dropped_features=dropped_features(circuit.model),
        dropped_neurons=circuit.dropped_neurons,
        candidates=tuple(replace(one, chosen=n == place) for n, one in enumerate(search.candidates)),
        notices=tuple(notices),
        family=circuit.family,
        logic_cells=circuit.logic_cells,
        max_cells=None,
    )
    return Quantization(checked, summary, tuple(kept))
