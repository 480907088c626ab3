"""An evaluation as one HTML file that needs nothing else, not even a network."""

import base64
import html
import io
import os
import stat
from collections.abc import Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from spamnb.errors import SpamnbError
from spamnb.evaluation.metrics import DEFAULT_HAM_LOSS, Run, likeliest_mislabelled
from spamnb.evaluation.summary import advice, metric_rows
from spamnb.text.printable import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MISTAKES = 15
_HEAD = """\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>spamnb evaluation</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 68rem; margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem 1.5rem .2rem 0; border-bottom: 1px solid #ddd; text-align: left }
.figures :is(th, td):not(:first-child) { text-align: right }
.mistakes { width: 100%; table-layout: fixed; overflow-wrap: anywhere }
.mistakes th:first-child { width: 7.5rem }
.plots { display: grid; gap: 1rem;
         grid-template-columns: repeat(auto-fit, minmax(min(26rem, 100%), 1fr)) }
img { width: 100% }
</style>
<h1>spamnb evaluation</h1>"""


def check_matplotlib() -> None:
    """Raise an error if no report can be drawn. Call this before any long work."""
    if find_spec("matplotlib") is None:
        raise SpamnbError("drawing needs matplotlib; install it, or the extra 'spamnb[report]'")


def is_report(opening: bytes) -> bool:
    return opening.startswith(b"<!doctype html>") and b"<title>spamnb evaluation<" in opening


def write_report(
    path: str | Path, runs: Sequence[Run], accepted_ham_loss: float = DEFAULT_HAM_LOSS
) -> None:
    """Write the report. It shows subjects of private mail, so only its owner may read it."""
    check_matplotlib()
    page = _page(runs, accepted_ham_loss).encode()
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
        if stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            Path(path).chmod(0o600)  # an older file would keep its mode
        file.write(page)


def save_roc_plot(path: str | Path, runs: Sequence[Run]) -> None:
    """Save the ROC plot alone, in the format that the path's suffix names, such as .svg or .png."""
    check_matplotlib()
    from spamnb.evaluation.plots import roc_plot

    roc_plot(runs).savefig(path, dpi=150)


def _page(runs: Sequence[Run], accepted_ham_loss: float) -> str:
    from spamnb.evaluation import plots

    figures = [
        plots.roc_plot(runs),
        plots.learning_plot(runs),
        plots.reliability_plot(runs),
        *map(plots.score_plot, runs),
    ]
    parts = [
        _HEAD,
        _table("figures", metric_rows(runs)),
        _element("p", "(1-ROCA)% is the chance, in percent, that a ham scores above a spam."),
        _element("h2", f"Thresholds for {runs[0].name}"),
        _element("p", " ".join(advice(runs[0], accepted_ham_loss))),
        _element("h2", "Plots"),
        f'<div class="plots">{"".join(map(_image, figures))}</div>',
        _element("h2", f"Worst mistakes of {runs[0].name}"),
        _element("p", "Check their labels: when the filter is this sure, a label may be wrong."),
        _element("h3", "Labelled ham, scored as spam"),
        _mistakes(runs[0], "ham"),
        _element("h3", "Labelled spam, scored as ham"),
        _mistakes(runs[0], "spam"),
    ]
    return "\n".join(parts) + "\n</html>\n"


def _element(tag: str, text: str) -> str:
    """All text in the page goes through this, to be escaped."""
    return f"<{tag}>{html.escape(printable(text))}</{tag}>"


def _table(kind: str, rows: Iterable[Sequence[str]]) -> str:
    lines = (
        "".join(_element("td" if number else "th", cell) for cell in row)
        for number, row in enumerate(rows)
    )
    return f'<table class="{kind}">' + "".join(f"<tr>{line}</tr>\n" for line in lines) + "</table>"


def _mistakes(run: Run, label: str) -> str:
    rows = [
        [f"{suspect.probability:.4f}", suspect.sender, suspect.subject[:200], suspect.origin]
        for suspect in likeliest_mislabelled(run, _MISTAKES, label)
    ]
    if not rows:
        return _element("p", "None.")
    return _table("mistakes", [["Probability", "Sender", "Subject", "Source"], *rows])


def _image(figure: "Figure") -> str:
    drawing = io.BytesIO()
    figure.savefig(drawing, format="svg", metadata={"Date": None})
    data = base64.b64encode(drawing.getvalue()).decode()
    title = html.escape(figure.axes[0].get_title())
    return f'<img alt="{title}" src="data:image/svg+xml;base64,{data}">'
