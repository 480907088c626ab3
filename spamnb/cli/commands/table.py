"""spamnb table: naive Bayes on the columns of a CSV or TSV file."""

import dataclasses
import json
from collections.abc import Callable
from itertools import chain, tee
from pathlib import Path
from typing import Any

import click

from spamnb.bayes import archive
from spamnb.cli.csv_files import FILE, about, print_csv
from spamnb.cli.outputs import check_may_overwrite, check_replaceable
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.tables import files, scoring, training
from spamnb.tables.column_models import UnusedColumn
from spamnb.tables.kinds import KINDS
from spamnb.tables.mixed import MixedNB
from spamnb.text.printable import printable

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
        help="The decimal mark, if the file is ambiguous.",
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
            help="Bin at edges (Age=12,30,50), at one edge (Age=12,) or into quantiles (Age=4).",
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
    """Predict one column of a CSV or TSV file from the others.

    \b
    Example:
      spamnb table train passengers.csv --target Survived --model survival.npz
      spamnb table predict new.csv --model survival.npz
    """


@command.command()
@learning_options
@click.option("--model", "path", type=FILE, required=True, help="The file to save the model in.")
@click.option("--replace", is_flag=True, help="Overwrite the model, if there is one.")
def train(
    file: Path, header: bool, decimal: str | None, path: Path, replace: bool, **options: Any
) -> None:
    """Learn from a table, show the kind of each column, and save the model.

    \b
    Example:
      spamnb table train passengers.csv --target Survived --bins Age=12,30,50 --model survival.npz
    """
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file; give --model another path")
    check_replaceable(path, "a table model", lambda old: archive.holds(old, MixedNB.__name__))
    check_may_overwrite(path, replace)
    prepared = _prepare(file, header, decimal, training.Options(**options))
    with about(file):
        model = prepared.model.fit(prepared.data.columns, prepared.data.labels)
    model.save(path)
    _show_kinds(prepared.kinds)
    click.echo(f"Learnt {len(prepared.data.labels):,} rows in {len(model.classes_):,} classes.")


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
    with about(file):
        columns = files.gather(files.select(table, _used_columns(model), decimal))
        batches = scoring.probabilities(model, columns)
    _warn_of_unseen(file, model, columns)
    names = [*table.names, "prediction", *(f"P({label})" for label in model.classes_)]
    labels = [str(label) for label in model.classes_]
    answers = chain.from_iterable(
        zip(map(labels.__getitem__, shares.argmax(axis=1)), shares, strict=True)
        for shares in batches
    )
    predicted, shares = tee(answers)
    print_csv(names, [*table.columns, (best for best, _ in predicted)], (row for _, row in shares))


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
    folds: int,
    test: Path | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure accuracy on rows that were not learnt, by cross-validation or on a second table.

    \b
    Example:
      spamnb table evaluate passengers.csv --target Survived
    """
    prepared = _prepare(file, header, decimal, training.Options(**options))
    model, data, kinds = prepared.model, prepared.data, prepared.kinds
    with about(file):
        if test:
            model.fit(data.columns, data.labels)
        else:
            scores = scoring.score(data.labels, scoring.cross_validate(model, data, folds))
    if test:
        del prepared, data  # two tables may not fit in memory together
        scores = _score_on(test, header, decimal, options["target"], model)
    if as_json:
        click.echo(json.dumps({**dataclasses.asdict(scores), "kinds": kinds}))
    else:
        _show_kinds(kinds)
        _show_scores(scores)


def _prepare(
    file: Path, header: bool, decimal: str | None, options: training.Options
) -> training.Prepared:
    table = files.read_table(file, header)
    with about(file):
        prepared = training.prepare(table, options, decimal)
    _warn_of_unlabelled(file, len(table.lines) - len(prepared.data.labels), options.target)
    return prepared


def _score_on(
    file: Path, header: bool, decimal: str | None, target: str, model: MixedNB
) -> scoring.Scores:
    table = files.read_table(file, header)
    with about(file):
        name = files.find_column(target, table.names)
        labels = files.read_labels(table, name, decimal, model.classes_)
        used = files.select(table, _used_columns(model), decimal)
        columns = files.gather(files.of_labelled_rows(used, labels))
        scores = scoring.score(labels[labels != ""], scoring.predict(model, columns))
    if unlearnt := sorted(set(labels.tolist()) - {"", *model.classes_}):
        warn(f"{file}: {len(unlearnt):,} class(es) were never learnt, such as {unlearnt[0]!r}")
    _warn_of_unseen(file, model, columns)
    _warn_of_unlabelled(file, len(labels) - scores.rows, target)
    return scores


def _used_columns(model: MixedNB) -> list[str]:
    return [name for name, kind in model.kinds_.items() if kind not in UnusedColumn.KINDS]


def _warn_of_unseen(file: Path, model: MixedNB, columns: dict[str, Any]) -> None:
    for unseen in scoring.unseen_values(model, columns):
        warn(
            f"{file}: column {unseen.column!r}: skipped {unseen.count:,} value(s) not seen in "
            f"training, such as {unseen.example!r:.40}; known values include {unseen.seen!r:.120}"
        )


def _warn_of_unlabelled(file: Path, rows: int, target: str) -> None:
    if rows:
        warn(f"{file}: left out {rows:,} row(s) with no value for {target!r}")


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
