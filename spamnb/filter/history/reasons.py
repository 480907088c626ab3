"""A verdict with its main reason, in a line. It costs far less than an explanation."""

from collections.abc import Iterator
from itertools import pairwise

from spamnb.filter.explaining import content_clues
from spamnb.filter.findings import Findings
from spamnb.filter.judging import Judge, Verdict
from spamnb.filter.reading import Reading

MAX_WORDS = 3
MAX_WORD_CHARACTERS = 30


def verdicts_with_reasons(judge: Judge, reading: Reading) -> Iterator[tuple[Verdict, str]]:
    reading = reading.without(judge.examiner.boilerplate)
    found = judge.examiner.findings(reading)
    for findings, verdict, alone in zip(
        found, judge.verdicts_of(found), reading.each(), strict=True
    ):
        yield verdict, _deciding_rule(judge, findings) or _words(judge, alone, verdict)


def _deciding_rule(judge: Judge, findings: Findings) -> str:
    """A rule or a person's label if there is one, or else what last changed the verdict."""
    stages = list(judge.stages(findings))
    if findings.persons_label or (findings.rule and not findings.rule_is_void):
        return stages[-1].reason
    changes = [
        stage.reason
        for before, stage in pairwise(stages)
        if judge.label_of(before.log_odds) != judge.label_of(stage.log_odds)
    ]
    return changes[-1] if changes else ""


def _words(judge: Judge, reading: Reading, verdict: Verdict) -> str:
    sign = 1 if verdict.label == "spam" or verdict.log_odds > judge.ham_edge else -1
    clues = [clue for clue in content_clues(judge, reading) if sign * clue.log_odds > 0]
    clues.sort(key=lambda clue: (clue.kind not in ("subject", "word"), -abs(clue.log_odds)))
    words = [*dict.fromkeys(clue.text[:MAX_WORD_CHARACTERS] for clue in clues)][:MAX_WORDS]
    if not words:
        return "nothing in it is familiar"
    how = {"spam": "reads as spam", "unsure": "partly reads as spam", "ham": "reads as ham"}
    return f"it {how[verdict.label]}: {', '.join(words)}"
