"""The time of allow, block, history, undo and status on a model and a history of 100,000 messages.

    python bench/corrections.py STREAMS MODEL

STREAMS holds the streams that corpora/streams.py makes. MODEL is a folder or a PostgreSQL URL,
filled on the first run. Commands are timed with their start-up, most as the median of three.
"""

import compileall
import random
import re
import shlex
import statistics
import sys
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import click
from sections import FOLDER, print_sections
from timing import run

import spamnb
from spamnb import SpamFilter
from spamnb.batching import batched
from spamnb.filter.history.table import HistoryTable, Judged
from spamnb.mail.sources.labelled import read_index
from spamnb.sync.state.messages import Delivery

MESSAGES, JUDGED, WRONG = 100_000, 2000, 1000


class Bench:
    def __init__(self, folder, model):
        self.model, self.stream = model, list(read_index(folder / "spamassassin" / "index"))
        random.Random(0).shuffle(self.stream)
        compileall.compile_dir(Path(spamnb.__file__).parent, quiet=1)  # as installing it does
        with SpamFilter(model) as spam_filter:
            if not spam_filter.status().ham:
                list(spam_filter.learn_stream(self._copies(MESSAGES)))
            if not spam_filter.history.search(limit=1):
                self._fill_history(spam_filter)

    def commands(self):
        """Commands"""
        yield "Command", "Time", "CPU"
        for command in (
            "block shop.example",
            "allow",
            "history",
            "history nowhere",
            "history linux --since 7d --json",
            "history --explain 5000",
            "undo --list",
            "status",
        ):
            yield self._row(f"`{command}`", [self._run(command) for _ in range(3)])
        pairs = [(self._run("history --ham 5001 --spam 5002"), self._run("undo")) for _ in "123"]
        yield self._row("`history --ham N --spam M`", [first for first, _ in pairs])
        yield self._row("`undo` of that", [second for _, second in pairs])
        for name, seed in (("new", 1), ("reversed", 0)):
            ham = [raw for raw, label in self._copies(3 * WRONG, seed) if label == "ham"][:WRONG]
            with SpamFilter(self.model) as spam_filter, spam_filter.undo.recording("train"):
                spam_filter.partial_fit(ham, ["spam"] * WRONG)
            yield self._row(f"`undo` of {WRONG:,} {name} labels", [self._run("undo")])

    def library(self):
        """Calls on an open filter"""
        yield "Call", "CPU"
        with SpamFilter(self.model) as spam_filter:
            history = spam_filter.history
            for name, call in {
                "A page for review": lambda: history.search(order="review"),
                "The same, with a search": lambda: history.search("nowhere", order="review"),
                "A Message-ID": lambda: history.search(message_id="nowhere@example.org"),
                "Counts by day": history.daily_counts,
            }.items():
                call()
                start = time.process_time()
                call()
                yield name, f"{1000 * (time.process_time() - start):.0f} ms"

    def _run(self, command):
        program = Path(sys.executable).with_name("spamnb")
        return run(f"{program} {command} --model {shlex.quote(self.model)} < /dev/null")

    def _row(self, name, timings):
        wall, cpu = (
            statistics.median(getattr(t, each) for t in timings) for each in ("wall", "cpu")
        )
        return name, f"{wall:.2f} s", f"{cpu:.2f} s"

    def _copies(self, count, seed=0):
        """The stream, repeated. Each copy has a Message-ID and words of its own."""
        chance = random.Random(seed)
        for message in islice(cycle(self.stream), count):
            own = chance.randbytes(12).hex(" ", 4).encode()
            raw = re.sub(rb"\AFrom .*\n", b"", message.raw)
            mark = b"Message-ID: <%s@example.org>\n" % own.replace(b" ", b".")
            yield mark + raw.replace(b"\nSubject:", b"\nSubject: " + own, 1), message.label

    def _fill_history(self, spam_filter):
        """Some are judged, and their entries repeated over 29 days as those of the learnt mail."""
        spam_filter.history.record(raw for raw, _ in self._copies(JUDGED, seed=2))
        table = HistoryTable(spam_filter._model.ledger.database)
        entries = spam_filter.history.search(limit=JUDGED)
        sample = cycle([Judged(entry, table.excerpt(entry.number)) for entry in entries])
        start, step = int(time.time()) - 29 * 86_400, 29 * 86_400 // MESSAGES
        judged = (
            Judged(
                replace(entry, time=start + n * step, identity=Delivery.of(raw).identity), packed
            )
            for n, ((raw, _), (entry, packed)) in enumerate(
                zip(self._copies(MESSAGES), sample, strict=False)
            )
        )
        for some in batched(judged, 5000):
            table.add(some)


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("model")
@click.argument("sections", nargs=-1, type=click.Choice(["commands", "library"]))
def main(folder, model, sections):
    print_sections(Bench(folder, model), sections)


if __name__ == "__main__":
    main()
