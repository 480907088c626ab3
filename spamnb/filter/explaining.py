"""Why a message got its verdict, in a person's terms."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import pairwise

import numpy as np

from spamnb.bayes.rows import Rows, select_entries, stack
from spamnb.bayes.weighted import FOR_MAIL
from spamnb.engine.explaining import by_piece, pieces, readable
from spamnb.filter.blend import Blend
from spamnb.filter.judging import Judge, Stage, Verdict
from spamnb.filter.labels import SPAM, spam_among
from spamnb.filter.reading import Reading, document_of, excerpts_of
from spamnb.mail.sender import Sender
from spamnb.store.replica import Replica
from spamnb.text.hashing import Document
from spamnb.text.sketch import differences, sketch

_PRECEDENTS = 5
_CANDIDATES = 600  # for precedents: this many of the most similar, and as many of the heaviest
_STRUCTURE = {
    "link": "link",
    "file": "attachment",
    "part": "part",
    "tags": "HTML tags",
    "unseen": "text that is not shown",
}


@dataclass(frozen=True)
class Clue:
    kind: str  # subject, word, field, link, attachment, part, structure, sender or rule
    text: str
    log_odds: float  # above 0 towards spam


@dataclass(frozen=True)
class Precedent:
    """A learnt message, and about how far the log-odds would go back if it were forgotten."""

    label: str
    sender: str
    subject: str
    log_odds: float


@dataclass(frozen=True)
class Explanation:
    verdict: Verdict
    clues: list[Clue]  # the strongest first; they add up to the verdict's log-odds
    precedents: list[Precedent]  # none from a model that is not the user's own

    def as_json(self, **about: object) -> dict[str, object]:
        """The verdict's fields, then `about`, then the clues and the precedents."""
        fields = asdict(self)
        return fields.pop("verdict") | about | fields


def explain(model: Replica, judge: Judge, reading: Reading) -> Explanation:
    reading = reading.without(judge.examiner.boilerplate)
    [findings] = judge.examiner.findings(reading)
    clues = content_clues(judge, reading)
    stages = [Stage("", sum(clue.log_odds for clue in clues)), *judge.stages(findings)]
    clues += [
        Clue(stage.kind, stage.reason, stage.log_odds - before.log_odds)
        for before, stage in pairwise(stages)
    ]
    clues.sort(key=lambda clue: -abs(clue.log_odds))
    personal = model.ledger.database.is_personal()
    precedents = _precedents(model, judge.blend, reading.features) if personal else []
    return Explanation(judge.verdicts(reading)[0], clues, precedents)


def content_clues(judge: Judge, reading: Reading) -> list[Clue]:
    """What each word, field and link of one message adds to its log-odds."""
    document = document_of(reading.excerpts[0], reading.boilerplate)
    totals: dict[tuple[str, str], float] = defaultdict(float)
    shares = by_piece(document, reading.features, judge.blend.terms(reading.features))
    for place, share in zip(_clue_of_each_piece(document), shares.tolist(), strict=True):
        totals[place] += share
    return [Clue(kind, text, total) for (kind, text), total in totals.items() if total]


def _clue_of_each_piece(document: Document) -> Iterator[tuple[str, str]]:
    """The kind and the text of the clue that each piece of the document belongs to."""
    subject, text, context = pieces(document)
    yield from (("subject", word) for word in readable(subject))
    yield from (("word", word) for word in readable(text))
    for line in context:
        name, _, value = line.decode(errors="replace").partition(" ")
        yield _structure(name, value) if name in _STRUCTURE else _field(name, value)


def _field(name: str, value: str) -> tuple[str, str]:
    return "field", f"{name}: {' '.join(value.split())}"


def _structure(name: str, value: str) -> tuple[str, str]:
    kind = _STRUCTURE[name]
    return ("structure", kind) if name in ("tags", "unseen") else (kind, value)


def _precedents(model: Replica, blend: Blend, features: Rows) -> list[Precedent]:
    scorer, share = blend.models[0]
    state = scorer.state
    entries = state.index.entries[state.index.entries["weight"] > 0]
    similar = differences(sketch(features), entries["sketch"])[0].argsort(kind="stable")
    weighty = (-entries["weight"]).argsort(kind="stable")
    entries = entries[np.union1d(similar[:_CANDIDATES], weighty[:_CANDIDATES])]

    # Forgetting a message changes only the features that it shares with this one.
    theirs = stack(model.stored_features(entries["identity"].tolist()))
    shared = state.locate(select_entries(theirs, np.isin(theirs.columns, features.columns)))
    with_it, _ = FOR_MAIL.sums(state.table, shared)
    without, _ = FOR_MAIL.sums(state.table, shared, state.amounts(entries))
    scale = share * scorer.gain * state.settings.algorithm.scale(features.sizes)
    contributions = scale * (with_it - without)[:, SPAM]

    strongest = [
        index for index in (-abs(contributions)).argsort()[:_PRECEDENTS] if contributions[index]
    ]
    excerpts = excerpts_of(model, entries["identity"][strongest].tolist())
    return [
        Precedent(
            "spam" if spam_among(entries)[index] else "ham",
            bytes(Sender.of(excerpt).author).decode(errors="replace"),
            (excerpt.subject or excerpt.text[:80]).decode(errors="replace"),
            float(contributions[index]),
        )
        for index, excerpt in zip(strongest, excerpts, strict=True)
    ]
