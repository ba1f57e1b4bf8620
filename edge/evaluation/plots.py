"""The report's charts, as SVG. The only module that needs matplotlib."""

import io
from collections.abc import Iterator

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import ndtr, ndtri

from edge.evaluation import metrics
from edge.evaluation.evaluation import Evaluation
from edge.evaluation.trial import UNSCORED, Trial
from edge.recognition.arrays import Array

_MATE, _OTHER = "#0072b2", "#d55e00"
_INCHES = (5.2, 3.9)
_RANKS = 20
_BINS = 60
_DET_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8)
_DET_FLOOR = 3e-5  # a rate of zero is drawn here, since the normal deviate scale has no zero
_DET_LIMITS = (2e-5, 0.9)


def charts(evaluation: Evaluation) -> Iterator[tuple[str, bytes]]:
    """Each chart's title and picture."""
    whole = evaluation.whole
    mates, others = metrics.comparison_scores([whole])
    if mates.size and others.size:
        yield "DET of comparisons, every palm enrolled", _det(mates, others, "FMR", "FNMR")
        yield "Scores of comparisons, every palm enrolled", _histograms(mates, others, ("Same palm", "Other palm"))
    if open_set := evaluation.results.open_set:
        members, strangers = metrics.identification_scores(evaluation.halves)
        yield "DET of searches, half enrolled", _det(members, strangers, "FPIR", "FNIR")
        names = ("Member, ranked first", "Stranger's best")
        threshold = open_set.door.threshold if open_set.door else None
        yield "Scores of searches, half enrolled", _histograms(members, strangers, names, threshold)
    yield "CMC: how often the right palm is among the best few", _cmc(whole)


def _cmc(trial: Trial) -> bytes:
    figure, axes = _chart("Rank", "Identification rate (%)")
    shares = metrics.cumulative_match([trial], min(_RANKS, len(trial.gallery)))
    axes.plot(1 + np.arange(len(shares)), 100 * shares, "o-", color=_MATE, markersize=3, clip_on=False)
    axes.set_ylim(max(0, 100 * shares[0] - 1), 100)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    return _svg(figure)


def _det(mates: Array, others: Array, false_positive: str, false_negative: str) -> bytes:
    figure, axes = _chart(f"{false_positive} (%)", f"{false_negative} (%)")
    _, *rates = metrics.trade_off(mates, others)
    axes.plot(*np.clip(rates, _DET_FLOOR, 1 - _DET_FLOOR), color=_MATE, linewidth=2)
    axes.set_xscale("function", functions=(ndtri, ndtr))
    axes.set_yscale("function", functions=(ndtri, ndtr))
    axes.set(xlim=_DET_LIMITS, ylim=_DET_LIMITS)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([_DET_FLOOR, *_DET_TICKS], ["0", *(f"{100 * tick:g}" for tick in _DET_TICKS)])
    axes.tick_params(labelsize=8)
    return _svg(figure)


def _histograms(mates: Array, others: Array, names: tuple[str, str], threshold: float | None = None) -> bytes:
    figure, axes = _chart("Score", "Count")
    groups = [scores[scores > UNSCORED] for scores in (mates, others)]
    edges = np.histogram_bin_edges(np.concatenate(groups), _BINS)
    for scores, name, colour in zip(groups, names, (_MATE, _OTHER), strict=True):
        axes.stairs(np.histogram(scores, edges)[0], edges, fill=True, alpha=0.6, color=colour, label=name)
    if threshold is not None:
        axes.axvline(threshold, color="black", linestyle="--", label="Door's threshold")
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)  # the tails are what matters
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=8)
    return _svg(figure)


def _chart(across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(_INCHES, layout="constrained")
    axes = figure.add_subplot(xlabel=across, ylabel=up, axisbelow=True)
    axes.grid(color="#e4e4e4")
    return figure, axes


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None})
    return file.getvalue()
