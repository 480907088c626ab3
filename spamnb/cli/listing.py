"""Showing messages and explanations. Whatever a sender wrote goes through `printable`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from spamnb.mail.heading import Heading
from spamnb.text.printable import printable

if TYPE_CHECKING:
    from spamnb.filter.explaining import Explanation

_COLOURS = {"spam": "red", "ham": "green", "unsure": "yellow"}
_WIDTH = 76
_NAME_WIDTH = 40  # so that a long name cannot push the address out of sight


def sender_of(heading: Heading) -> str:
    name, address = heading.sender_name[:_NAME_WIDTH], heading.sender
    return printable(
        f"{name} <{address}>" if name and address else address or name or "(no sender)"
    )


def subject_of(heading: Heading) -> str:
    return printable(heading.subject[:_WIDTH]) or "(no subject)"


def described(heading: Heading) -> str:
    return f"{sender_of(heading)}  {subject_of(heading)}"


def coloured(verdict: str, width: int = 0) -> str:
    return click.style(verdict.ljust(width), fg=_COLOURS[verdict], bold=True)


def to_json(facts: dict[str, Any]) -> str:
    """JSON that is safe to put inside a page."""
    return json.dumps(facts).replace("<", r"\u003c").replace(">", r"\u003e").replace("&", r"\u0026")


def explanation_lines(origin: str, explanation: "Explanation", top: int) -> Iterator[str]:
    verdict = explanation.verdict
    label = coloured(verdict.label)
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
