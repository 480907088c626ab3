"""A confusion matrix as a picture. This module needs matplotlib, so it is imported late."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from spamnb.evaluation.classes import Scores
from spamnb.text.printable import printable

MAX_CLASSES = 30  # more could not be read
_NAME_CHARACTERS = 36


def save_confusion_plot(path: Path, scores: Scores, creator: str) -> None:
    """The suffix names the format: .png, .svg or .pdf."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the font lacks a label's script
        confusion_plot(scores).savefig(path, dpi=130, metadata={"Creator": creator})


def confusion_plot(scores: Scores) -> Figure:
    labels = _shown_classes(scores)
    counts, extra_columns = _matrix(scores, labels)  # (true, predicted)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    names = [*map(_name, labels)]
    side = max(2.4, 0.34 * len(labels)) + 0.07 * max(map(len, names))
    figure = Figure(figsize=(side + 2.2, side + 0.9), layout="compressed")
    axes = figure.subplots()
    # The square root keeps the small shares off the diagonal visible.
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1))
    columns = names + extra_columns
    slanted: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(columns)), columns, parse_math=False, fontsize=9, **slanted)
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize=9)
    title = f"Accuracy {scores.accuracy:.1%} on {scores.texts:,} texts"
    if len(labels) < len(scores.classes):
        title += f"\nThe {len(labels)} most confused of {len(scores.classes):,} classes"
    axes.set(title=title, xlabel="Predicted class", ylabel="True class")
    size = 7 if len(labels) > 7 else 10
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if shares[row, column] > 0.4 else "0.15"
        count = int(counts[row, column])
        text = f"{count / 1000:.0f}k" if count >= 10_000 else str(count)
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=size)
    figure.colorbar(
        image,
        label="Share of the true class",
        format=PercentFormatter(1),
        ticks=[0, 0.05, 0.2, 0.5, 1],
        shrink=0.7,
    )
    return figure


def _shown_classes(scores: Scores) -> list[str]:
    """All of them, or those of the commonest confusions."""
    pairs = [pair for pair, _ in scores.confusion.most_common() if pair[0] != pair[1]]
    confused = [label for pair in pairs for label in pair if label is not None]
    ranked = dict.fromkeys([*confused, *(each.label for each in scores.classes)])
    return sorted(list(ranked)[:MAX_CLASSES])


def _matrix(scores: Scores, labels: list[str]) -> tuple[np.ndarray, list[str]]:
    """The counts, and the names of the columns that follow those of the classes."""
    places = {label: place for place, label in enumerate(labels)}
    counts = np.zeros((len(labels), len(labels) + 2), int)
    for (label, predicted), count in scores.confusion.items():
        if label in places:
            column = -1 if predicted is None else places.get(predicted, -2)
            counts[places[label], column] += count
    used = [bool(column.any()) for column in counts.T[-2:]]
    extras = [name for name, is_used in zip(["(others)", "(none)"], used, strict=True) if is_used]
    return counts[:, np.array([True] * len(labels) + used)], extras


def _name(label: str) -> str:
    name = printable(label)
    return name if len(name) <= _NAME_CHARACTERS else name[: _NAME_CHARACTERS - 1] + "…"
