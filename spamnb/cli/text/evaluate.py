"""spamnb text evaluate"""

import json
import random
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import click

from spamnb.batching import batched
from spamnb.cli.options import as_json, places
from spamnb.cli.outputs import check_folder_exists, check_replaceable
from spamnb.cli.terminal import progress, warn
from spamnb.cli.text import inputs, options
from spamnb.engine.text_classifier import TextClassifier
from spamnb.engine.text_labels import ClassLabel
from spamnb.errors import InputError
from spamnb.evaluation.classes import Scores, Tally
from spamnb.evaluation.report import check_matplotlib
from spamnb.text.printable import printable
from spamnb.text.sources import read_texts
from spamnb.text.sources.entries import Entry, Layout

Labelled = Iterable[tuple[Entry, ClassLabel]]

_CREATOR = "spamnb confusion plot"  # in a plot's metadata
_CONFUSIONS = 5
_BATCH_SIZE = 500


@click.command("evaluate")
@options.sources
@options.layout(labelled=True)
@places("--test", "Learn all the others first, and score only these texts.", "FILE|FOLDER")
@click.option("--shuffle", is_flag=True, help="Read all the texts first, and mix their order.")
@options.min_probability
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Draw the confusion matrix, as .png, .svg or .pdf.",
)
@as_json
def command(
    sources: tuple[str, ...],
    layout: Layout,
    test: tuple[str, ...],
    shuffle: bool,
    min_probability: float,
    plot: Path | None,
    as_json: bool,
) -> None:
    """Measure how well your texts can be classified.

    Each text is classified and then learnt, in the order given. It starts from nothing, and stores
    no model.

    \b
    Example:
      spamnb text evaluate tickets.csv --plot confusion.png
      spamnb text evaluate old.csv --test new.csv --min-probability 0.8
    """
    names = inputs.check_sources(sources)
    inputs.check_sources([*names, *test])
    if plot:
        _check_plot(plot)
    labels, tally = inputs.Labels(layout), Tally()
    labelled: Labelled = labels.of(_entries(names, layout))
    if shuffle:
        random.Random(0).shuffle(labelled := list(labelled))
    with TextClassifier() as model:
        if test:
            triples = ((entry.text, label, entry.id) for entry, label in labelled)
            if not sum(1 for _ in progress(model.learn_stream(triples), "Learning")):
                raise InputError("there were no labelled texts to learn")
            _held_out(model, labels.of(_entries(test, layout)), min_probability, tally)
        else:
            _progressive(model, labelled, min_probability, tally)
    inputs.print_notes(layout)
    if not tally.confusion:
        raise InputError("there were no labelled texts to score")
    scores = tally.scores()
    click.echo(_json(scores) if as_json else "\n".join(_lines(scores, min_probability)))
    if plot:
        from spamnb.evaluation.confusion_plot import save_confusion_plot

        save_confusion_plot(plot, scores, _CREATOR)


def _entries(sources: Sequence[str], layout: Layout) -> Iterator[Entry]:
    return (inputs.checked(entry) for source in sources for entry in read_texts(source, layout))


def _check_plot(path: Path) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise InputError(f"cannot draw in {path}; end its name with .png, .svg or .pdf")
    check_folder_exists(path)
    check_replaceable(path, "a confusion plot", lambda old: _CREATOR.encode() in old.read_bytes())
    check_matplotlib()


def _progressive(
    model: TextClassifier, labelled: Labelled, min_probability: float, tally: Tally
) -> None:
    last, changes, classes = None, 0, set()
    for entry, label in progress(labelled, "Evaluating"):
        tally.add(label, model.classify(entry.text, min_probability))
        model.learn(entry.text, label, entry.id)
        last, changes = label, changes + (label != last)
        classes.add(label)
    if changes == len(classes) > 1 and tally.confusion.total() >= 5 * changes:
        warn("the texts are sorted by class, which makes the figures wrong; add --shuffle")


def _held_out(
    model: TextClassifier, labelled: Labelled, min_probability: float, tally: Tally
) -> None:
    for some in batched(progress(labelled, "Evaluating"), _BATCH_SIZE):
        predictions = model.classify_many([entry.text for entry, _ in some], min_probability)
        for (_, label), prediction in zip(some, predictions, strict=True):
            tally.add(label, prediction)


def _json(scores: Scores) -> str:
    confusion = [
        {"label": label, "predicted": predicted, "texts": count}
        for (label, predicted), count in scores.confusion.most_common()
    ]
    classes = [each._asdict() for each in scores.classes]
    return json.dumps(vars(scores) | {"classes": classes, "confusion": confusion})


def _lines(scores: Scores, min_probability: float) -> Iterator[str]:
    yield (
        f"Accuracy {scores.accuracy:.3f} on {scores.texts:,} texts; "
        f"always naming the commonest class gives {scores.baseline:.3f}."
    )
    if min_probability:
        yield (
            f"From a probability of {min_probability:g}, it answers {scores.answered:.1%} of them, "
            f"with an accuracy of {_figure(scores.accuracy_when_answered)}."
        )
    yield (
        f"Macro F1 {scores.macro_f1:.3f}, log loss {_figure(scores.log_loss)}, "
        f"calibration error {scores.calibration_error:.3f}."
    )
    yield "\n   texts  precision  recall     F1  class"
    for label, texts, precision, recall, f1 in scores.classes:
        yield f"{texts:8,}  {_figure(precision):>9}  {recall:6.3f}  {f1:5.3f}  {printable(label)}"
    mistakes = [
        f"{count:8,}  {printable(label)}, taken for {printable(predicted)}"
        for (label, predicted), count in scores.confusion.most_common()
        if predicted is not None and predicted != label
    ]
    if mistakes:
        yield from ["\nCommonest mistakes", *mistakes[:_CONFUSIONS]]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
