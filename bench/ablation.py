"""What each part of the default learner is worth: the streams again, with one part taken out.

python bench/ablation.py STREAMS
"""

import re
from statistics import geometric_mean
from unittest.mock import patch

import click
import numpy as np
from accuracy import STREAMS, rates, roca, shuffled
from sections import FOLDER

from spamnb import SpamFilter
from spamnb.bayes.weighted import FOR_MAIL
from spamnb.engine.reweighting import _SCHEDULES
from spamnb.evaluation.protocols import ProtocolOptions, run_protocol
from spamnb.mail.header import evidence_lines
from spamnb.mail.sources.labelled import read_index
from spamnb.text.folding import fold
from spamnb.text.hashing import Document


def learner_with(**constants):
    learner = FOR_MAIL._replace(**constants)
    _SCHEDULES[learner] = _SCHEDULES[FOR_MAIL]
    return "store.settings", {"MAIL_LEARNERS": {"weighted": learner}}


CHANGES = {
    "None": learner_with(),
    "No reweighting": ("engine.reweighting", {"_rounds": lambda *_: [np.zeros(0, int)]}),
    "No doubt of labels": learner_with(wrong_labels=0),
    "Length to the power 0.5": learner_with(length_power=0.5),
    "Smoothing 0.2": learner_with(alpha=0.2),
    "No punctuation": (
        "text.hashing",
        {"fold": lambda text: re.sub(rb"[!-/:-@]", b" ", fold(text))},
    ),
    "No opening words": ("text.hashing", {"_OPENING_BYTES": 0}),
    "No structure": (
        "filter.reading",
        {
            "document_of": lambda each, _: Document(
                each.subject, each.text, evidence_lines(each.header)
            )
        },
    ),
    "No allowance for the larger class": ("filter.scoring", {"LEAN_TO_HAM": 0, "LEAN_TO_SPAM": 0}),
    "No near copies": ("filter.similar", {"NEAR_BITS": -1}),
}


def play(messages, protocol="full"):
    with SpamFilter(starter=False) as spam_filter:
        return run_protocol({"spamnb": spam_filter}, messages, ProtocolOptions(protocol))[0]


def mean(runs):
    return f"{geometric_mean(float(roca(run)) for run in runs):.4f}"


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
def main(folder):
    streams = [list(read_index(folder / name / "index")) for name in STREAMS]
    click.echo("| Change | In order | Shuffled | Wrong labels | Ham called spam | Spam caught |")
    click.echo("|---" * 6 + "|")
    for name, (module, values) in CHANGES.items():
        with patch.multiple(f"spamnb.{module}", **values):
            ordered, mixed = list(map(play, streams)), [play(shuffled(each)) for each in streams]
            noisy = play(streams[0], "noise")
        cells = [name, mean(ordered), mean(mixed), mean([noisy]), *rates(ordered)[:2]]
        click.echo("| " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
