"""Spam that is called ham once the user's own ham is added to it. Prints Markdown tables.

    python bench/padding.py STREAMS [SECTION]...

A model learns 70% of a shuffled stream. 300 spam of the rest keep their header and their text.
"""

import random
import re

import click
from accuracy import Bench as Streams
from accuracy import shuffled, train
from sections import FOLDER, names_of, print_sections

from spamnb import SpamFilter
from spamnb.filter.reading import read

STREAMS = ["spamassassin", "modern", "mailbox", "enron1", "enron3", "enron5"]
PLAIN = b"Content-Type: text/plain; charset=utf-8\n\n"
HTML = b"Content-Type: text/html; charset=utf-8\n\n<html><body>"
DISGUISES = {
    "In front": PLAIN + b"%(ham)s\n\n%(spam)s",
    "Behind": PLAIN + b"%(spam)s\n\n%(ham)s",
    "Both sides": PLAIN + b"%(ham)s\n\n%(spam)s\n\n%(more)s",
    "Hidden": HTML + b"<style>p+p{/**/color:#fefefe}</style><p>%(spam)s<p>%(ham)s",
}


class Bench:
    """Each public method is a section, and yields a heading and then rows."""

    def __init__(self, folder):
        self._stream = Streams(folder, with_peer=False).stream

    def trained(self):
        """Trained on 70% of the stream: 150 words of padding, and 500"""
        yield from self._table(STREAMS, None)

    def young(self):
        """Trained on 200 messages"""
        yield from self._table(["spamassassin", "mailbox", "enron1"], 200)

    def _table(self, names, learnt):
        yield ["Stream", "Ham unsure", "No padding", *DISGUISES]
        for name in names:
            messages = shuffled(self._stream(name))
            cut = len(messages) * 7 // 10
            training, rest = messages[:cut][:learnt], messages[cut:]
            words = b" ".join(texts_of(m for m in training if m.label == "ham")).split()
            spam = [message for message in rest if message.label == "spam"][:300]
            targets = [*zip(spam, texts_of(spam), strict=True)]
            with SpamFilter() as spam_filter:
                train(spam_filter, training)
                ham = [message.raw for message in rest if message.label == "ham"]
                cells = [f"{share(spam_filter, ham, 'unsure'):.2%}"]
                for disguise in [None, *DISGUISES.values()]:
                    shares = [
                        share(spam_filter, padded(targets, disguise, words, count), "ham")
                        for count in ((150, 500) if disguise else (0,))
                    ]
                    cells.append(", ".join(f"{each:.1%}" for each in shares))
            yield [name, *cells]


def texts_of(messages):
    return [excerpt.text for excerpt in read(message.raw for message in messages).excerpts]


def share(spam_filter, mail, label):
    labels = [verdict.label for verdict in spam_filter.classify_many(mail)]
    return labels.count(label) / len(labels)


def padded(targets, disguise, words, count):
    """Each message's own header and text, with `count` words of running text on a padded side."""
    chance = random.Random(0)
    for message, text in targets:
        header = re.split(rb"\r?\n\r?\n", message.raw, maxsplit=1)[0] + b"\n"
        header, replaced = re.subn(rb"(?im)^content-.*\n(?:[ \t].*\n)*", b"", header)
        texts = {b"spam": text}
        for name in (b"ham", b"more"):
            start = chance.randrange(len(words) - count)
            texts[name] = b" ".join(words[start : start + count])
        form = disguise or PLAIN + b"%(spam)s"
        if not replaced and form.startswith(PLAIN):  # a field that no ham has would give it away
            form = form.replace(PLAIN, b"\n")
        yield header + form % {name: each.replace(b"<", b" ") for name, each in texts.items()}


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
def main(folder, sections):
    print_sections(Bench(folder), sections)


if __name__ == "__main__":
    main()
