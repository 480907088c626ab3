"""spamnb text explain"""

import json
from collections.abc import Iterator

import click

from spamnb.cli.options import as_json, top_clues
from spamnb.cli.text import inputs, options
from spamnb.engine.predictions import TextExplanation
from spamnb.text.printable import printable
from spamnb.text.sources.entries import Entry, Layout

_WIDTH = 76
_NEGLIGIBLE = 0.005  # it would be shown as 0.00


@click.command("explain")
@options.sources
@options.layout(labelled=False)
@top_clues
@as_json
@options.model
def command(sources: tuple[str, ...], layout: Layout, top: int, as_json: bool, model: str) -> None:
    """Show why each text gets its class, and not the next best.

    It reads what classify does. The words and fields add up to the log-odds of the one class
    against the other. The JSON has all of them.

    \b
    Example:
      echo "Where is my refund?" | spamnb text explain --model tickets
    """
    names = inputs.check_sources(sources)
    with inputs.open_trained(model) as classifier:

        def answer(entries: list[Entry]) -> None:
            for entry in entries:
                why = classifier.explain(entry.text)
                click.echo(_json(entry, why) if as_json else "\n".join(_lines(entry, why, top)))

        inputs.in_batches(names, inputs.with_trained_fields(layout, classifier), answer, 1)
    inputs.print_notes(layout)


def _json(entry: Entry, why: TextExplanation) -> str:
    facts = dict(vars(why))
    prediction = facts.pop("prediction")
    answer = {"label": prediction.label, "probability": prediction.probability}
    return json.dumps(answer | {"id": entry.id, "source": entry.origin} | facts)


def _lines(entry: Entry, why: TextExplanation, top: int) -> Iterator[str]:
    name, best = printable(entry.id or entry.origin), printable(str(why.prediction.label))
    if why.prediction.label is None:
        yield f"{name}: no class, as it is empty"
        return
    if why.runner_up is None:
        yield f"{name}: {best}, the only class that the model knows"
        return
    second = printable(str(why.runner_up))
    yield (
        f"{name}: {best} ({why.prediction.probability:.4f}), "
        f"ahead of {second} ({why.prediction.top(2)[1][1]:.4f})"
    )
    clues = sorted([*why.words.items(), *why.fields.items()], key=lambda clue: -abs(clue[1]))
    rest = why.log_odds - why.prior
    for label, sign in ((best, 1), (second, -1)):
        if shown := [clue for clue in clues if sign * clue[1] >= _NEGLIGIBLE][:top]:
            yield f"Towards {label}"
        for text, log_odds in shown:
            rest -= log_odds
            yield f"{log_odds:+7.2f}  {printable(text[:_WIDTH])}"
    yield "Besides"
    yield f"{why.prior:+7.2f}  how common the two classes are"
    yield f"{rest:+7.2f}  everything else"
    yield f"{why.log_odds:+7.2f}  in all, as log-odds\n"
