"""spamnb table: naive Bayes on the columns of a CSV or TSV file."""

import dataclasses
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from spamnb.cli.terminal import printable, warn
from spamnb.errors import InputError, ModelError
from spamnb.tables import files, scoring, training
from spamnb.tables.kinds import KINDS
from spamnb.tables.mixed import MixedNB
from spamnb.text.delimited import write_delimited

FILE = click.Path(dir_okay=False, path_type=Path)
HEADINGS = {
    "identifier": "left out, as identifiers",
    "empty": "left out, as empty",
    "ignore": "left out, as asked",
}


def _kinds(context: object, option: object, pairs: tuple[str, ...]) -> dict[str, str]:
    kinds = {name: kind.lower() for name, _, kind in (pair.rpartition("=") for pair in pairs)}
    if "" in kinds or not set(kinds.values()) <= set(KINDS):
        raise click.BadParameter(f"write COLUMN=KIND, where KIND is one of {', '.join(KINDS)}")
    return kinds


def _bins(context: object, option: object, pairs: tuple[str, ...]) -> dict[str, Any]:
    try:
        return {
            name: [float(edge) for edge in cut.rstrip(",").split(",")] if "," in cut else int(cut)
            for name, cut in (pair.rsplit("=", 1) for pair in pairs)
        }
    except ValueError:
        raise click.BadParameter("write Age=12,30,50 for edges, or Age=4 for quartiles") from None


def file_options(function: Callable[..., None]) -> Callable[..., None]:
    function = click.option(
        "--decimal",
        type=click.Choice(["point", "comma"]),
        callback=lambda context, option, name: {"point": ".", "comma": ","}.get(name),
        help="The decimal mark, if the file's numbers leave it in doubt.",
    )(function)
    function = click.option(
        "--header/--no-header", default=True, help='Without one, columns are "column 1" and so on.'
    )(function)
    return click.argument("file", type=FILE)(function)


def learning_options(function: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--alpha", type=click.FloatRange(0), default=1.0, help="Added to each count."),
        click.option(
            "--bins",
            metavar="COLUMN=CUT",
            multiple=True,
            callback=_bins,
            help="Cut at edges (Age=12,30,50, or Age=12, for one) or into quantiles (Age=4).",
        ),
        click.option(
            "--kind",
            "kinds",
            metavar="COLUMN=KIND",
            multiple=True,
            callback=_kinds,
            help=f"Override a column's kind: {', '.join(KINDS)}.",
        ),
        click.option("--target", required=True, metavar="COLUMN", help="The column to predict."),
    ):
        function = option(function)
    return file_options(function)


@click.group("table")
def command() -> None:
    """Learn to predict one column of a CSV or TSV file from the others.

    \b
    Example:
      spamnb table train passengers.csv --target Survived --model survival.npz
      spamnb table predict new.csv --model survival.npz
    """


@command.command()
@learning_options
@click.option("--model", "path", type=FILE, required=True, help="The file to save the model in.")
def train(
    file: Path,
    header: bool,
    decimal: str | None,
    target: str,
    kinds: dict[str, str],
    bins: dict[str, Any],
    alpha: float,
    path: Path,
) -> None:
    """Learn from a table, show the kind of each column, and save the model.

    \b
    Example:
      spamnb table train passengers.csv --target Survived --bins Age=12,30,50 --model survival.npz
    """
    _check_replaceable(path)
    data = _read_labelled(file, header, decimal, target)
    with _about(file):
        kinds = training.column_kinds(data, kinds, bins)
        model = training.plan(data, kinds, bins, alpha).fit(data.columns, data.labels)
    model.save(path)
    _show_kinds(kinds)
    click.echo(f"Learnt {len(data.labels):,} rows in {len(model.classes_):,} classes.")


@command.command()
@file_options
@click.option("--model", "path", type=FILE, required=True, help="A model that `train` saved.")
def predict(file: Path, header: bool, decimal: str | None, path: Path) -> None:
    """Print the table as CSV, with each row's prediction and the probability of each class.

    \b
    Example:
      spamnb table predict new.csv --model survival.npz > predicted.csv
    """
    model, table = MixedNB.load(path), files.read_table(file, header)
    with _about(file):
        files.check_scores(len(table.lines), len(model.classes_))
        columns = files.select(table, training.used_columns(model), decimal)
        probabilities = model.predict_proba(columns)
    for name, count in training.unseen_values(model, columns):
        warn(f"{file}: column {name!r}: skipped {count:,} value(s) not seen in training")
    names = [*table.names, "prediction", *(f"P({label})" for label in model.classes_)]
    predicted = model.classes_[probabilities.argmax(axis=1)]
    rows = (
        [*cells, str(label), *(f"{share:.6f}" for share in shares.tolist())]
        for *cells, label, shares in zip(*table.columns, predicted, probabilities, strict=True)
    )
    if sys.stdout.isatty():
        names, rows = list(map(printable, names)), (list(map(printable, row)) for row in rows)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as stream:
        write_delimited(stream, names, rows)


@command.command()
@learning_options
@click.option(
    "--folds", type=click.IntRange(2), default=10, show_default=True, help="For cross-validation."
)
@click.option("--test", type=FILE, help="Score this table instead of cross-validating.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
def evaluate(
    file: Path,
    header: bool,
    decimal: str | None,
    target: str,
    kinds: dict[str, str],
    bins: dict[str, Any],
    alpha: float,
    folds: int,
    test: Path | None,
    as_json: bool,
) -> None:
    """Measure accuracy on rows that were not learnt, by cross-validation or on a second table.

    \b
    Example:
      spamnb table evaluate passengers.csv --target Survived
    """
    data = _read_labelled(file, header, decimal, target)
    with _about(file):
        kinds = training.column_kinds(data, kinds, bins)
        model = training.plan(data, kinds, bins, alpha)
        if test:
            model.fit(data.columns, data.labels)
        else:
            predicted = scoring.cross_validate(model, data, folds)
    if test:
        data = _read_labelled(test, header, decimal, target, trained=model)
        with _about(test):
            files.check_scores(len(data.labels), len(model.classes_))
            predicted = model.predict(data.columns)
    scores = scoring.score(data.labels, predicted)
    if as_json:
        click.echo(json.dumps({**dataclasses.asdict(scores), "kinds": kinds}))
    else:
        _show_kinds(kinds)
        _show_scores(scores)


@contextmanager
def _about(file: Path) -> Iterator[None]:
    """Name the file in any complaint about its contents."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{file}: {error}") from error


def _read_labelled(
    file: Path, header: bool, decimal: str | None, target: str, trained: MixedNB | None = None
) -> files.Labelled:
    table = files.read_table(file, header)
    with _about(file):
        wanted = (training.used_columns(trained), trained.classes_) if trained else ()
        data = files.labelled(table, target, decimal, *wanted)
    if data.unlabelled:
        warn(f"{file}: left out {data.unlabelled:,} row(s) with no value for {target!r}")
    return data


def _check_replaceable(path: Path) -> None:
    """A slip such as `--model passengers.csv` must not cost the user a file."""
    if path.exists() and not (path.is_file() and path.stat().st_size == 0):
        try:
            MixedNB.load(path)
        except ModelError as error:
            raise InputError(
                f"{path} exists and is not a table model; remove it, or give --model another name"
            ) from error


def _show_kinds(kinds: dict[str, str]) -> None:
    for kind in dict.fromkeys([*KINDS, *HEADINGS]):
        if names := [name for name in kinds if kinds[name] == kind]:
            click.echo(printable(f"{HEADINGS.get(kind, kind)}: {', '.join(names)}"))


def _show_scores(scores: scoring.Scores) -> None:
    click.echo(
        f"Accuracy {scores.accuracy:.3f} on {scores.rows:,} rows; "
        f"always naming the commonest class gives {scores.baseline:.3f}."
    )
    click.echo("    rows  precision  recall  class")
    for each in scores.classes:
        precision = "-" if each.precision is None else f"{each.precision:.3f}"
        click.echo(f"{each.rows:8,}  {precision:>9}  {each.recall:6.3f}  {printable(each.label)}")
