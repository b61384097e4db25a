"""The page's plots."""

from ....train.families import FAMILIES
from ...store.contents import Run
from ..families import has_margins
from ..rows import Answers
from ..sections import portrayal
from ..summary import accuracy_name, error_name
from .boundary import draw_boundary
from .curves import draw_agreement, draw_history
from .input_usage import draw_taps
from .network import draw_network
from .raw_samples import draw_clips
from .scores import draw_margins, draw_roc
from .search import draw_candidates, draw_errors, draw_front
from .style import Plot, house_style


def draw_figures(run: Run, pair: tuple[int, ...], answers: Answers) -> dict[str, Plot]:
    """Every plot that the stages run so far allow, by the name of its file."""
    model, history, labels = run.float_model, run.training.history, run.table.labels
    with house_style():
        plots = {"boundary": draw_boundary(run, pair, answers)}
        if labels is not None and (roc := draw_roc(run, answers, labels)):
            plots["roc"] = roc
        if run.front:
            plots |= draw_clips(run, answers)
        if has_margins(model):
            plots["margins"] = draw_margins(run, answers)
        if history and history.train_loss:
            step = FAMILIES[run.training.options["model"]].step
            plots |= draw_history(history, step, has_margins(model))
        if quantization := run.quantization:
            search, fixed = quantization.search, run.fixed_model
            if fixed.ops and (taps := portrayal(fixed.ops[0]).taps):
                plots["inputs"] = draw_taps(fixed, taps)
            else:
                plots["network"] = draw_network(fixed)
            if fixed.readout:
                plots["agreement"] = draw_agreement(answers, error_name(model), search.tolerance)
            if search.front:
                plots["front"] = draw_front(search, accuracy_name(run))
            if search.candidates:
                plots["search"] = draw_candidates(search, accuracy_name(run))
                if all(one.max_error is not None for one in search.candidates):
                    plots["search-error"] = draw_errors(search, error_name(model))
    return plots
