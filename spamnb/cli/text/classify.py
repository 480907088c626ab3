"""spamnb text classify"""

import json
import sys
from typing import Any

import click

from spamnb.cli.csv_files import as_csv
from spamnb.cli.options import as_json
from spamnb.cli.text import inputs, options
from spamnb.engine.predictions import Prediction
from spamnb.errors import InputError
from spamnb.text.printable import printable
from spamnb.text.sources.entries import Entry, Layout
from spamnb.text.sources.records import as_cell

_BATCH_SIZE = 2000


@click.command("classify")
@options.sources
@options.layout(labelled=False)
@options.min_probability
@click.option("--top", type=click.IntRange(1), default=1, metavar="N", help="Classes to show.")
@click.option("--csv", "as_table", is_flag=True, help="Print each row, with its class added.")
@as_json
@options.model
def command(
    sources: tuple[str, ...],
    layout: Layout,
    min_probability: float,
    top: int,
    as_table: bool,
    as_json: bool,
    model: str,
) -> None:
    """Give each text its most probable class.

    It reads what train does, and also plain lines. Each answer has the class, its probability and
    the text's id or place. In a pipe, each line is answered as soon as it arrives.

    \b
    Example:
      echo "Where is my refund?" | spamnb text classify --model tickets
      spamnb text classify new.csv --csv --min-probability 0.8 --model tickets > sorted.csv
    """
    if as_table and as_json:
        raise click.UsageError("Choose one of --csv and --json.")
    names = inputs.check_sources(sources)
    write = _Table().rows if as_table else _json_line if as_json else _line
    with inputs.open_trained(model) as classifier:
        top = min(top, len(classifier.status().classes))

        def answer(entries: list[Entry]) -> None:
            texts = (entry.text for entry in entries)
            for entry, prediction in zip(
                entries, classifier.classify_stream(texts, min_probability), strict=True
            ):
                sys.stdout.buffer.write(write(entry, prediction, top).encode(errors="replace"))
            sys.stdout.buffer.flush()

        inputs.in_batches(
            names, inputs.with_trained_fields(layout, classifier), answer, _BATCH_SIZE
        )
    inputs.print_notes(layout)


def _cells(prediction: Prediction, top: int) -> list[str]:
    """The class, which is empty if the model abstains, and its probability; then the next ones."""
    ranked = [(prediction.label, prediction.probability)]
    ranked += prediction.top(top)[1:] if top > 1 else []
    return [
        cell for label, p in ranked for cell in ("" if label is None else str(label), f"{p:.6f}")
    ]


def _line(entry: Entry, prediction: Prediction, top: int) -> str:
    cells = [*_cells(prediction, top), entry.id or entry.origin]
    return "\t".join(as_csv(printable(cell)) for cell in cells) + "\n"


def _json_line(entry: Entry, prediction: Prediction, top: int) -> str:
    answer: dict[str, Any] = {"label": prediction.label, "probability": prediction.probability}
    if top > 1:
        answer["top"] = [{"label": label, "probability": p} for label, p in prediction.top(top)]
    return json.dumps(answer | {"id": entry.id, "source": entry.origin}) + "\n"


class _Table:
    """CSV with the columns of the first entry, and then those of the answer."""

    def __init__(self) -> None:
        self._names: dict[str, None] = {}
        self._is_terminal = sys.stdout.isatty()

    def rows(self, entry: Entry, prediction: Prediction, top: int) -> str:
        cells, header = entry.cells or {"source": entry.origin, "text": entry.prose}, ""
        if not self._names:
            self._names = dict.fromkeys(cells)
            ranks = ["", *(f" {rank}" for rank in range(2, top + 1))]
            added = [name + rank for rank in ranks for name in ("prediction", "probability")]
            header = self._row([*cells, *(f"new {n}" if n in cells else n for n in added)])
        if others := [name for name in cells if name not in self._names]:
            raise InputError(
                f"{entry.origin} has a column {others[0]!r} that the first row lacks, so they "
                "cannot share a table; use --json, or classify each file by itself"
            )
        own = [as_cell(cells.get(name)) for name in self._names]
        return header + self._row([*own, *_cells(prediction, top)])

    def _row(self, cells: list[str]) -> str:
        return ",".join(map(as_csv, map(printable, cells) if self._is_terminal else cells)) + "\n"
