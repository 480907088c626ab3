"""Speed beside bogofilter and Python's own start-up, as users call it. Prints Markdown tables.

    python bench/speed.py STREAMS [SECTION]...

STREAMS holds the streams that corpora/streams.py makes. Times are wall clock with start-up
included, the median of runs that take turns, and CPU time counts every process.
"""

import compileall
import os
import random
import re
import shutil
import statistics
import sys
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from sections import FOLDER, names_of, print_sections
from timing import Timing, run

import spamnb
from spamnb import SpamFilter
from spamnb.mail.sources.labelled import read_index

SPAMNB = str(Path(sys.executable).with_name("spamnb"))
START_UP = f"{sys.executable} -c 'import numpy, click'"
BOGOFILTER = "bogofilter -C -d"
SIDE_BY_SIDE = ["Job", "spamnb", "CPU", "Peer", "Peer's time", "CPU", "Ratio"]
BULK = 20_000


class Bench:
    """Each public method is a section, and yields a heading and then rows."""

    def __init__(self, folder, scratch):
        self.folder = folder
        self.stream = cache(lambda name: list(read_index(folder / name / "index")))
        self._mailboxes = cache(self._mailboxes)
        os.chdir(scratch)
        compileall.compile_dir(Path(spamnb.__file__).parent, quiet=1)  # as installing it does

    def bulk(self):
        """Mailboxes (the ratio is the peer's time over ours)"""
        yield SIDE_BY_SIDE
        for name in ("spamassassin", "modern"):
            for count in (len(self.stream(name)), BULK):
                box = self._mailboxes(name, count)
                yield race(
                    f"`train`, {count:,} of {name}",
                    f"rm -rf ours; {SPAMNB} train --model ours --spam {box}.spam --ham {box}.ham",
                    "`bogofilter -s`, `-n`",
                    f"rm -rf peer; mkdir peer; {BOGOFILTER} peer -M -s < {box}.spam; "
                    f"{BOGOFILTER} peer -M -n < {box}.ham",
                    runs=1 if name == "modern" else 3,
                )
                # Both have learnt other copies of the mail that they classify.
                box = self._mailboxes(name, count, seed=1)
                ours, runs = f"{SPAMNB} classify --model ours", 1 if name == "modern" else 3
                job = f"`classify`, {count:,} of {name}"
                peer = f"{BOGOFILTER} peer -e -T"
                yield race(
                    f"{job}, mbox", f"{ours} {box}", "`bogofilter -M`", f"{peer} -M < {box}", runs
                )
                if count == BULK:
                    box = maildir(self._copies(name, count, seed=1))
                    yield race(
                        f"{job}, Maildir",
                        f"{ours} {box}",
                        "`bogofilter -B`",
                        f"{peer} -B {box}",
                        runs,
                    )

    def piped(self):
        """One piped message (the ratio is our time over that of importing numpy and click)"""
        yield SIDE_BY_SIDE
        fresh = [raw for raw, _ in self._copies("modern", 200, seed=2)]
        for number, raw in enumerate(fresh):
            Path(f"{number}.eml").write_bytes(raw)
        numbers = iter(range(len(fresh)))

        def row(job, command):
            def ours():
                return f"{SPAMNB} {command} < {next(numbers)}.eml"

            return race(job, ours, "start-up", START_UP, runs=21, inverse=True)

        Path("none").mkdir()
        yield row("`classify`, untrained", "classify --model none")
        for count in (100, 100_000):
            with SpamFilter(f"model{count}", workers=2) as spam_filter:
                sum(1 for _ in spam_filter.learn_stream(self._copies("spamassassin", count)))
            yield row(f"`train`, model of {count:,}", f"train --model model{count} --spam -")
            yield row(f"`classify`, model of {count:,}", f"classify --model model{count}")
            yield row(f"`filter`, model of {count:,}", f"filter --model model{count}")

    def evaluate(self):
        """Score, then learn (the ratio is the peer's time over ours)"""
        yield SIDE_BY_SIDE
        folder = self.folder / "spamassassin"
        steps = [
            f"{BOGOFILTER} peer {flag} < {message.origin}"
            for message in self.stream("spamassassin")
            for flag in ("-TT", "-s" if message.label == "spam" else "-n")
        ]
        Path("steps.sh").write_text("\n".join(["rm -rf peer; mkdir peer", *steps]))
        ours = f"{SPAMNB} evaluate --index {folder}/index"
        yield race("`evaluate`, spamassassin", ours, "a process a step", "sh steps.sh", runs=1)

    def size(self):
        """Ten times the size"""
        yield ["Messages", "mbox", "Job", "Time a message", "Memory", "Model"]
        for name, count in ("spamassassin", 30_000), ("spamassassin", 300_000), ("modern", 100_000):
            box, model = self._mailboxes(name, count), f"size{count}"
            jobs = {"train": f"--spam {box}.spam --ham {box}.ham", "classify": box}
            for job, arguments in jobs.items():
                timing = run(f"{SPAMNB} {job} --model {model} {arguments}", watch_memory=True)
                sizes = [megabytes(timing.memory), megabytes(on_disk(model))]
                each = f"{timing.wall / count * 1e6:.0f} µs"
                mail = [f"{count:,} of {name}", megabytes(Path(box).stat().st_size)]
                yield [*mail, f"`{job}`", each, *sizes]

    def others(self):
        """The other commands (cluster is given the spam, about a third of the messages)"""
        commands = ["status", "explain", "forget", "rebuild", "export", "prune", "cluster"]
        yield ["Messages", "Model", *(f"`{command}`" for command in commands)]
        for count in (100, len(self.stream("spamassassin")), 60_000):
            box, model = self._mailboxes("spamassassin", count), f"others{count}"
            run(f"{SPAMNB} train --model {model} --spam {box}.spam --ham {box}.ham")
            Path("one.eml").write_bytes(next(self._copies("spamassassin", 1))[0])
            size = on_disk(model)
            arguments = ["", "one.eml", "one.eml", "", f"{model}.out", f"--max-size {size // 4}"]
            timings = [
                run(f"SPAMNB_MODEL={model} {SPAMNB} {command} {argument}")
                for command, argument in zip(commands, [*arguments, f"{box}.spam"], strict=True)
            ]
            yield [f"{count:,}", megabytes(size), *(seconds(timing.wall) for timing in timings)]

    def _copies(self, name, count, seed=0):
        """The stream, shuffled and repeated. Each copy has a Message-ID and words of its own."""
        chance = random.Random(0)
        stream = chance.sample(self.stream(name), len(self.stream(name)))
        chance.seed(seed)
        for message in islice(cycle(stream), count):
            own = chance.randbytes(12).hex(" ", 4).encode()
            raw = re.sub(rb"\AFrom .*\n", b"", message.raw)
            mark = b"Message-ID: <%s@example.org>\n" % own.replace(b" ", b".")
            yield mark + raw.replace(b"\nSubject:", b"\nSubject: " + own, 1), message.label

    def _mailboxes(self, name, count, seed=0):
        """An mbox, with its two halves beside it as .spam and .ham."""
        box = f"{name}-{count}-{seed}"
        with (
            Path(box).open("wb") as whole,
            Path(f"{box}.spam").open("wb") as spam,
            Path(f"{box}.ham").open("wb") as ham,
        ):
            for raw, label in self._copies(name, count, seed):
                quoted = re.sub(rb"\n(>*From )", rb"\n>\1", raw).rstrip(b"\n")
                entry = b"From - Mon Jan  4 09:00:00 2027\n" + quoted + b"\n\n"
                whole.write(entry)
                (spam if label == "spam" else ham).write(entry)
        return box


def maildir(messages):
    shutil.rmtree("Maildir", ignore_errors=True)
    for part in ("cur", "new", "tmp"):
        Path("Maildir", part).mkdir(parents=True)
    for number, (raw, _) in enumerate(messages):
        Path("Maildir", "cur", f"{number}.bench:2,S").write_bytes(raw)
    return "Maildir"


def race(job, ours, peer_name, peer, runs, inverse=False):
    os.sync()
    pairs = [(run(ours() if callable(ours) else ours), run(peer)) for _ in range(runs)]
    mine, theirs = (
        Timing(statistics.median(t.wall for t in side), statistics.median(t.cpu for t in side))
        for side in zip(*pairs, strict=True)
    )
    ratio = mine.wall / theirs.wall if inverse else theirs.wall / mine.wall
    times = [seconds(time) for time in (mine.wall, mine.cpu, theirs.wall, theirs.cpu)]
    return [job, *times[:2], peer_name, *times[2:], f"**{ratio:.2f}x**"]


def on_disk(model):
    return sum(file.stat().st_size for file in Path(model).iterdir())


def seconds(time):
    return f"{time:.2f} s" if time >= 1 else f"{time * 1000:.0f} ms"


def megabytes(size):
    return f"{size / 1e6:,.1f} MB"


@click.command(help=__doc__)
@click.argument("folder", type=FOLDER)
@click.argument("sections", nargs=-1, type=click.Choice(names_of(Bench)))
def main(folder, sections):
    with TemporaryDirectory() as scratch:
        print_sections(Bench(folder, scratch), sections)


if __name__ == "__main__":
    main()
