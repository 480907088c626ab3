"""The result of an evaluation as text for a person, and as a JSON object for a program.

There is at least one run. Thresholds and suspect labels are those of the first.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from spamnb.evaluation.metrics import (
    DEFAULT_HAM_LOSS,
    Metrics,
    Run,
    likeliest_mislabelled,
    measure,
    ratio,
    suggest_thresholds,
)
from spamnb.text.printable import printable

_UNDEFINED = "n/a"


def json_summary(
    runs: Sequence[Run], accepted_ham_loss: float = DEFAULT_HAM_LOSS
) -> dict[str, Any]:
    """The first run's figures at the top level, and every run's under "runs"."""
    objects = [
        {"name": run.name, "messages": len(run.is_spam), **asdict(measure(run))} for run in runs
    ]
    thresholds = suggest_thresholds(runs[0], accepted_ham_loss)
    return {
        **objects[0],
        "accepted_ham_loss": accepted_ham_loss,
        "suggested_thresholds": None if thresholds is None else asdict(thresholds),
        "likeliest_mislabelled": [asdict(suspect) for suspect in likeliest_mislabelled(runs[0])],
        "runs": objects,
    }


def text_summary(runs: Sequence[Run], accepted_ham_loss: float = DEFAULT_HAM_LOSS) -> str:
    """The runs side by side, then advice. Mail text in it is safe to print on a terminal."""
    rows = metric_rows(runs)
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = [
        "   ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    ]
    lines += ["", *advice(runs[0], accepted_ham_loss)]
    if suspects := likeliest_mislabelled(runs[0]):
        lines += [
            "",
            "Labels worth checking (label, probability of spam, source, sender, subject):",
        ]
        lines += [
            f"  {suspect.label:4}  {suspect.probability:.4f}  {printable(suspect.origin)}"
            f"  {printable(f'{suspect.sender}  {suspect.subject[:60]}'.strip())}".rstrip()
            for suspect in suspects
        ]
    return "\n".join(lines)


def metric_rows(runs: Sequence[Run]) -> list[list[str]]:
    """A heading of the runs' names, then a row for each metric: its name and each run's value."""
    columns = [_cells(measure(run)) for run in runs]
    heading = ["", *(run.name for run in runs)]
    return [heading, *([name, *(cells[name] for cells in columns)] for name in columns[0])]


def _cells(metrics: Metrics) -> dict[str, str]:
    cells = {"Messages": f"{metrics.spam.total + metrics.ham.total:,}"}
    for label, counts in ("Spam", metrics.spam), ("Ham", metrics.ham):
        for verdict, count in asdict(counts).items():
            share = _number(ratio(count, counts.total), ".2%")
            cells[f"{label} called {verdict}"] = f"{count:,} {f'({share})':>9}"
    interval, missed = (
        metrics.one_minus_roca_interval,
        metrics.spam_missed_at_tenth_percent_ham_lost,
    )
    return cells | {
        "(1-ROCA)%": _number(metrics.one_minus_roca_percent, ".4f"),
        "  95% interval": "{:.4f} to {:.4f}".format(*interval) if interval else _UNDEFINED,
        "Spam missed at 0.1% ham lost": _number(missed, ".2%"),
        "Precision": _number(metrics.precision, ".2%"),
        "Recall": _number(metrics.recall, ".2%"),
        "Calibration error": _number(metrics.calibration_error, ".4f"),
        "Messages a second": _number(metrics.messages_per_second, ",.0f"),
    }


def _number(value: float | None, form: str) -> str:
    return _UNDEFINED if value is None else format(value, form)


def advice(run: Run, accepted_ham_loss: float) -> list[str]:
    """Sentences on which thresholds to use, or on why none can be suggested."""
    if not run.has_both_classes:
        return ["Most figures need both spam and ham; evaluate again with some of each."]
    loss = f"{100 * accepted_ham_loss:g}%"
    if (found := suggest_thresholds(run, accepted_ham_loss)) is None:
        return [f"No threshold loses at most {loss} of this ham; check its labels."]
    sentences = [
        f"To lose at most {loss} of ham, say spam from {found.spam} and ham up to {found.ham}.",
        f"On this mail that loses {found.ham_lost:.2%} of ham, catches {found.spam_caught:.2%}"
        f" of spam and leaves {found.unsure:.2%} unsure.",
    ]
    # The rule of three: with no loss among n, the 95% bound on the true rate is 3 / n.
    if (ham := int((~run.is_spam).sum())) * accepted_ham_loss < 3:
        sentences.append(f"{ham:,} ham is too little to be sure of so small a loss on new mail.")
    return sentences
