"""Lost ham and caught spam on recent mail, with default settings. Prints Markdown tables.

    python bench/today.py STREAMS [SECTION]...

docs/measurements.md says what the streams are.
"""

import re
import zlib
from collections import defaultdict
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import numpy as np
from accuracy import RATES, rates, roca, shuffled
from accuracy import Bench as Streams
from sections import FOLDER, names_of, print_sections

from spamnb import SpamFilter
from spamnb.evaluation.bogofilter import Bogofilter
from spamnb.evaluation.protocols import ProtocolOptions, run_protocol
from spamnb.filter.reading import read
from spamnb.mail.sender import Sender

SEEDS = range(5)
WANTED = ["everyday", "signed", "marketing"]
_LEVELLED_FIELD = (
    rb"(?im)^(?:from|subject|content-type|content-transfer-encoding):.*\n(?:[ \t].*\n)*"
)


class Bench:
    """Each public method is a section, and yields a heading and then rows."""

    def __init__(self, folder, senders):
        self._stream, self._senders = Streams(folder, with_peer=False).stream, senders

    def unfamiliar(self):
        """Wanted mail of kinds that were not learnt, and other spam"""
        yield ["Ham from", "Learnt of each", *(f"{name} lost" for name in WANTED), "Spam caught"]
        wanted = [self._chosen(self._levelled(name, "ham")) for name in WANTED]
        for source, count in [
            ("modern", 0),
            *((s, n) for s in ("modern", "spamassassin") for n in (10, 40, 500)),
        ]:
            shares = []
            for seed in SEEDS if count else [0]:
                ham = shuffled(self._levelled(source, "ham"), seed)
                spam = shuffled(self._levelled("modern", "spam"), seed)
                with SpamFilter() as spam_filter:
                    train(spam_filter, ham[:count], spam[:count])
                    tried = [*wanted, self._chosen(spam[count:])]
                    shares.append([junked(spam_filter, mail) for mail in tried])
            yield [source if count else "", count, *(f"{x:.1%}" for x in np.mean(shares, axis=0))]

    def untrained(self):
        """The starter alone, on mail with all its header"""
        yield ["Stream", "(1-ROCA)%", *RATES]
        for name in ("modern", "enron1", "enron3", "enron5"):
            with SpamFilter() as spam_filter:
                [run] = run_protocol(
                    {name: spam_filter}, self._stream(name), ProtocolOptions("holdout", holdout=1)
                )
            yield [name, roca(run), *rates([run])]

    def online(self):
        """Score, then learn"""
        yield ["Streams", *RATES]
        mailbox = self._stream("mailbox")
        for name, streams in {
            "mailbox": [mailbox],
            "mailbox, in five other orders": [shuffled(mailbox, seed) for seed in SEEDS],
            "enron1, enron3, enron5": map(self._stream, ("enron1", "enron3", "enron5")),
            "spamassassin": [self._stream("spamassassin")],
        }.items():
            runs = []
            for stream in streams:
                with SpamFilter() as spam_filter:
                    runs += run_protocol({name: spam_filter}, stream, ProtocolOptions())
            yield [name, *rates(runs)]
        with TemporaryDirectory() as folder:
            peer = {"bogofilter": Bogofilter(Path(folder))}
            yield ["mailbox, by bogofilter", *rates(run_protocol(peer, mailbox, ProtocolOptions()))]

    def marks(self):
        """Marks on wanted mail, after 500 of each: the share of the next mail that is junked"""
        yield ["What the user did", "The same sender or kind", "marketing"]
        ham, spam = (self._levelled("modern", label)[:500] for label in ("ham", "spam"))
        marketing, signed = (self._levelled(name, "ham") for name in ("marketing", "signed"))
        by_sender = defaultdict(list)
        for raw in self._levelled("everyday", "ham") + signed:
            by_sender[sender_of(raw).key].append(raw)
        regulars = [mail for mail in by_sender.values() if len(mail) >= 6]

        def after(kept, marked, tried):
            with SpamFilter() as spam_filter:
                train(spam_filter, ham + kept, spam)
                for raw in marked:
                    spam_filter.learn(raw, "spam")
                return junked(spam_filter, tried), junked(spam_filter, marketing)

        for name, trials in {
            "Kept 3 of a sender": [(m[:3], [], m[5:]) for m in regulars],
            "Kept 3, then marked 1": [(m[:3], m[3:4], m[5:]) for m in regulars],
            "Kept 3, then marked 2": [(m[:3], m[3:5], m[5:]) for m in regulars],
            **{
                f"Marked {count} campaign messages": [
                    ([], *_apart(shuffled(signed, seed), count)) for seed in SEEDS
                ]
                for count in (10, 30)
            },
        }.items():
            shares = np.mean([after(*trial) for trial in trials], axis=0)
            yield [name, *(f"{share:.1%}" for share in shares)]

    def _levelled(self, name, label):
        return [levelled(each.raw) for each in self._stream(name) if each.label == label]

    def _chosen(self, messages):
        """The mail of one half of the sender domains, or of all."""
        if self._senders == "all":
            return messages
        halves = [zlib.crc32(sender_of(raw).author.domain or raw) % 2 for raw in messages]
        wanted = self._senders == "held-out"
        return [raw for raw, half in zip(messages, halves, strict=True) if half == wanted]


def _apart(messages, count):
    """The first messages, and the others that are from other domains."""
    domains = {sender_of(raw).author.domain for raw in messages[:count]}
    return messages[:count], [
        raw for raw in messages if sender_of(raw).author.domain not in domains
    ]


def levelled(raw):
    """Only From, Subject and the MIME fields, so that no header gives the source away."""
    header, _, body = raw.replace(b"\r\n", b"\n").partition(b"\n\n")
    kept = b"".join(re.findall(_LEVELLED_FIELD, header + b"\n"))
    return (kept + b"\n" + body).replace(b"phishing@pot", b"user@example.org")


def sender_of(raw):
    return Sender.of(read([raw]).excerpts[0])


def train(spam_filter, ham, spam):
    spam_filter.partial_fit(ham + spam, ["ham"] * len(ham) + ["spam"] * len(spam))


def junked(spam_filter, messages):
    return np.mean([verdict.label == "spam" for verdict in spam_filter.classify_many(messages)])


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
@click.option(
    "--senders",
    type=click.Choice(["all", "tuning", "held-out"]),
    default="all",
    help="Try only the half of the senders that the constants were chosen on, or the other half.",
)
def main(folder, sections, senders):
    print_sections(Bench(folder, senders), sections)


if __name__ == "__main__":
    main()
