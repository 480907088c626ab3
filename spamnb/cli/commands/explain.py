"""spamnb explain"""

import json
from collections.abc import Iterator
from dataclasses import asdict

import click

from spamnb.cli import options
from spamnb.cli.inputs import Inputs
from spamnb.filter import SpamFilter
from spamnb.filter.explaining import Explanation
from spamnb.text.printable import printable

_COLOURS = {"spam": "red", "ham": "green", "unsure": "yellow"}
_WIDTH = 76


@click.command("explain")
@click.argument("sources", type=options.PLACE, nargs=-1, metavar="[SOURCE]...")
@click.option(
    "--top", type=click.IntRange(0), default=8, help="Clues to show each way. Default: 8."
)
@options.as_json
@options.model
@options.starter
@options.thresholds
def command(
    sources: tuple[str, ...],
    top: int,
    as_json: bool,
    model: str,
    starter: bool,
    spam_threshold: float | None,
    ham_threshold: float | None,
) -> int:
    """Show why a message gets its verdict.

    It lists the words, header fields and links that pushed each way, and what is known of the
    sender, which add up to the log-odds. Then come your learnt messages that count most. The JSON
    has every clue.

    \b
    Example:
      spamnb explain message.eml
    """
    options.check_model(model)
    inputs = Inputs()
    mail = inputs.mail(sources or ["-"])
    with SpamFilter(
        model, starter=starter, spam_threshold=spam_threshold, ham_threshold=ham_threshold
    ) as spam_filter:
        for message in mail:
            explanation = spam_filter.explain(message.raw)
            if as_json:
                click.echo(_json(message.origin, explanation))
            else:
                click.echo("\n".join(_lines(message.origin, explanation, top)))
    return inputs.status


def _json(origin: str, explanation: Explanation) -> str:
    facts = asdict(explanation)
    text = json.dumps(facts.pop("verdict") | {"source": origin} | facts)
    # The same JSON, but safe to put inside a page.
    return text.replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026")


def _lines(origin: str, explanation: Explanation, top: int) -> Iterator[str]:
    verdict = explanation.verdict
    label = click.style(verdict.label, fg=_COLOURS[verdict.label], bold=True)
    yield f"{printable(origin)}: {label}, with a probability of spam of {verdict.probability:.4f}"
    rest = verdict.log_odds
    reasons = [clue for clue in explanation.clues if clue.kind in ("sender", "rule")]
    content = [clue for clue in explanation.clues if clue not in reasons]
    for heading, clues in {
        "Towards spam": [clue for clue in content if clue.log_odds >= 0.005][:top],
        "Towards ham": [clue for clue in content if clue.log_odds <= -0.005][:top],
        "The sender, and safeguards": reasons,
    }.items():
        if clues:
            yield f"\n{heading}"
        for clue in clues:
            rest -= clue.log_odds
            yield _row(clue.log_odds, clue.kind, clue.text)
    yield "\n" + _row(rest, "", "everything else")
    yield _row(verdict.log_odds, "", "in all, as log-odds")
    if explanation.precedents:
        yield "\nLearnt messages that count most"
    for learnt in explanation.precedents:
        yield _row(learnt.log_odds, learnt.label, f"{learnt.subject[:44]}  {learnt.sender}".strip())


def _row(log_odds: float, kind: str, text: str) -> str:
    number = click.style(f"{log_odds:+7.2f}", fg=_COLOURS["spam" if log_odds > 0 else "ham"])
    return f"{number}  {kind:10}  {printable(text[:_WIDTH])}"
