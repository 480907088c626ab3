"""The report's plots. This module needs matplotlib, so only `report` imports it, and late."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullFormatter, NullLocator

from spamnb.evaluation import roc
from spamnb.evaluation.metrics import Run, learning_curve, reliability

_SHARES = [0.0001, 0.001, 0.01, 0.1, 0.5]
_PLAIN = "{x:,g}"


def _axes(title: str, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.set(title=title, xlabel=x_label, ylabel=y_label, axisbelow=True)
    axes.grid(color="0.9")
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _legend(axes: Axes) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
    else:
        axes.text(0.5, 0.5, "Needs both spam and ham", ha="center", transform=axes.transAxes)


def roc_plot(runs: Sequence[Run]) -> Figure:
    """Spam missed against ham lost, on logit axes, where good filters do not all look perfect."""
    figure, axes = _axes("ROC: lower left is better", "Ham lost", "Spam missed")
    low, high = _SHARES[0], _SHARES[-1]
    axes.set(xscale="logit", yscale="logit", xlim=(0.9 * low, high), ylim=(0.9 * low, 0.9))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_ticks(_SHARES)
        axis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:g}%"))
        axis.set_minor_locator(NullLocator())
    for run in runs:
        if run.has_both_classes:
            # A logit axis has no 0 or 1, so those are drawn along its edges.
            ham_lost, spam_missed = np.clip(roc.curve(*run.scores), low, 1 - low)
            area = roc.one_minus_roca_percent(*run.scores)
            axes.plot(ham_lost, spam_missed, label=f"{run.name}: (1-ROCA)% = {area:.3f}")
    _legend(axes)
    return figure


def learning_plot(runs: Sequence[Run]) -> Figure:
    figure, axes = _axes("Learning curve", "Messages scored", "(1-ROCA)% so far")
    axes.set_xscale("log")
    axes.set_yscale("symlog", linthresh=0.01, linscale=0.3)
    for run in runs:
        if run.has_both_classes:
            axes.plot(*learning_curve(run), marker=".", markersize=3, label=run.name)
    axes.set_ylim(0, max(1, 1.5 * axes.get_ylim()[1]))
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_formatter(_PLAIN)
        axis.set_minor_formatter(NullFormatter())
    _legend(axes)
    return figure


def score_plot(run: Run) -> Figure:
    """Histograms of each class's log-odds. The most extreme 1% are put in the end bars."""
    figure, axes = _axes(f"Scores of {run.name}", "Log-odds of spam", "Messages")
    reach = max(1, float(np.percentile(np.abs(np.append(run.log_odds, 0)), 99)))
    for scores, label, colour in zip(run.scores, ["spam", "ham"], ["C3", "C0"], strict=True):
        counts, edges = np.histogram(np.clip(scores, -reach, reach), 60, (-reach, reach))
        axes.stairs(counts, edges, fill=True, alpha=0.55, color=colour, label=label)
    axes.set_yscale("symlog", linthresh=1, linscale=0.3)
    axes.set_ylim(0, 2 * axes.get_ylim()[1])
    axes.yaxis.set_major_formatter(_PLAIN)
    axes.legend()
    return figure


def reliability_plot(runs: Sequence[Run]) -> Figure:
    figure, axes = _axes(
        "Reliability: the diagonal is ideal", "Probability given", "Share that was spam"
    )
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    for run in runs:
        claimed, observed, sizes = reliability(run)
        [line] = axes.plot(claimed, observed, label=run.name)
        axes.scatter(claimed, observed, s=8 + 8 * np.log2(sizes), color=line.get_color())
    axes.legend()
    return figure
