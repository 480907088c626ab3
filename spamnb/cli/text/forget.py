"""spamnb text forget"""

import click

from spamnb.cli.options import places
from spamnb.cli.text import inputs, options
from spamnb.engine.text_classifier import TextClassifier
from spamnb.text.sources.entries import Entry, Layout

_BATCH_SIZE = 50_000


@click.command("forget")
@click.argument("ids", nargs=-1, metavar="[ID]...")
@places("--from", "Forget all the texts in this file or folder.", "FILE|FOLDER")
@options.layout(labelled=False)
@options.model
def command(ids: tuple[str, ...], layout: Layout, model: str, **named: tuple[str, ...]) -> None:
    """Unlearn texts, and erase them.

    An ID is the id that a text was learnt with, or else the text itself. With --from, give the same
    columns as to train.

    \b
    Example:
      spamnb text forget t-17 t-18 --model tickets
      spamnb text forget --from mistakes.csv --id number --model tickets
    """
    sources = named["from"]
    if not (ids or sources):
        raise click.UsageError("Name the ids or texts to forget, or a file of them with --from.")
    if layout.columns.named and not sources:
        raise click.UsageError("--id and the like name columns of --from. Give an ID by itself.")
    inputs.check_sources(sources)
    with TextClassifier(model) as classifier:
        classifier.storage.must_exist()
        known = classifier.forget_many(ids)

        def forget(entries: list[Entry]) -> None:
            given = [entry.id or entry.text for entry in entries if entry.id or not entry.is_empty]
            known.extend(classifier.forget_many(given))

        try:
            layout = inputs.with_trained_fields(layout, classifier)
            inputs.in_batches(sources, layout, forget, _BATCH_SIZE, pause=1)
        finally:
            if known:
                click.echo(f"{sum(known)} forgotten, {known.count(False)} not in the model")
    inputs.print_notes(layout)
