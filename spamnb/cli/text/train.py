"""spamnb text train"""

from collections import Counter

import click

from spamnb.cli.terminal import working
from spamnb.cli.text import inputs, options
from spamnb.engine.text_classifier import TextClassifier
from spamnb.errors import InputError
from spamnb.text.sources.entries import Entry, Layout

_BATCH_SIZE = 50_000  # texts that are weighed together
_PAUSE = 1  # seconds; what a pipe has given is then stored without waiting for more


@click.command("train")
@options.sources
@options.layout(labelled=True)
@options.model
def command(sources: tuple[str, ...], layout: Layout, model: str) -> None:
    """Learn labelled texts, adding to the model if there is one.

    It reads CSV, TSV, JSON Lines or fastText's __label__ lines, from files or standard input, or a
    folder that has a folder for each class. Learning a text again changes nothing, and a new label
    replaces the old. At a line that cannot be read it stops; what came before it is learnt.

    \b
    Example:
      spamnb text train tickets.csv --label team --id number --model tickets
    """
    outcomes: Counter[str] = Counter()
    names = inputs.check_sources(sources)
    with TextClassifier(model) as classifier:
        layout = inputs.with_trained_fields(layout, classifier)
        labels = inputs.Labels(layout, classifier.status().classes)

        def learn(entries: list[Entry]) -> None:
            labelled = [(entry.text, label, entry.id) for entry, label in labels.of(entries)]
            with working("Learning"):
                outcomes.update(classifier.learn_stream(labelled))

        try:
            inputs.in_batches(names, layout, learn, _BATCH_SIZE, _PAUSE)
        finally:
            if outcomes:
                _report(outcomes, classifier)
            inputs.print_notes(layout)
    if not outcomes:
        raise InputError("there were no labelled texts to learn")


def _report(outcomes: Counter[str], classifier: TextClassifier) -> None:
    counts = ", ".join(f"{outcomes[each]} {each}" for each in ("new", "known", "relabelled"))
    status = classifier.status()
    click.echo(f"{counts}; the model has {status.texts} texts in {len(status.classes)} classes")
