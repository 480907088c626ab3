"""Kill, crowd and starve the store, and check that nothing is lost: `python -m bench.faults`.

It prints a Markdown table, or stops at the first fault with a traceback. The tests use `--quick`.
"""

import argparse
import errno
import io
import os
import random
import resource
import shutil
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, contextmanager
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from spamnb import SpamFilter
from spamnb.cli import program
from spamnb.filter.reading import read
from spamnb.filter.transfer import export_model, import_model
from tests.letters import letters, mbox
from tests.models import (
    UNPRIVILEGED,
    assert_opens_sound,
    assert_sound,
    labels_in,
    noise,
    records,
    set_writable,
    train,
)
from tests.postgresql import FOLDERS, Server

FORK = get_context("fork")
SPAMNB = [sys.executable, "-m", "spamnb"]
OLD_LEDGER = Path(__file__).parents[1] / "tests/fixtures/models/0.1.0/ledger.sqlite"


def labels_of(messages, labels):
    identities = read(messages).identities.tolist()
    return {key: label == "spam" for key, label in zip(identities, labels, strict=True)}


class Scene:
    """A model that has reported 200 messages as learnt, and more mail for it to learn."""

    def __init__(self, folder, more, server=None):
        self.folder, self.server = Path(tempfile.mkdtemp(dir=folder)), server
        self.model = server.new_database() if server else self.folder / "model"
        self.earlier, self.later = noise(200), (letters("ham", more), letters("spam", more))
        later = (self.later[0] + self.later[1], ["ham"] * more + ["spam"] * more)
        self.before = labels_of(*self.earlier)
        self.after = self.before | labels_of(*later)
        self.sources = []
        for label, messages in zip(("ham", "spam"), self.later, strict=True):
            (self.folder / label).write_bytes(mbox(messages))
            self.sources += [f"--{label}", self.folder / label]
        for name, mail in (("earlier", self.earlier), ("later", later)):
            train(self.folder / name, *mail)
            with (self.folder / f"{name}.export").open("wb") as file:
                export_model(self.folder / name, file)

    def reset(self):
        if self.server:
            with self.server.connect(self.model) as connection:
                connection.execute("DROP SCHEMA IF EXISTS spamnb CASCADE")
            import_model(self.model, io.BytesIO((self.folder / "earlier.export").read_bytes()))
        else:
            shutil.rmtree(self.model, ignore_errors=True)
            shutil.copytree(self.folder / "earlier", self.model)

    def command(self, name):
        arguments = {
            "train": self.sources,
            "sync": [*self.sources, "--wait", "0s"],
            "prune": ["--max-size", "600KB"],
            "rebuild": ["--learner", "multinomial"],
            "import": [self.folder / "later.export"],
        }
        return list(map(str, [name, *arguments[name], "--model", self.model]))

    def assert_intact(self):
        assert_opens_sound(self.model)
        assert self.before.items() <= labels_in(self.model).items() <= self.after.items()

    def assert_completes(self, name):
        assert finished(start(run_command, self.command(name))) == 0
        with SpamFilter(self.model) as spam_filter:
            assert_sound(spam_filter)
            status = spam_filter.status()
        learns = name in ("train", "sync", "import")
        assert labels_in(self.model) == (self.after if learns else self.before)
        assert (status.size <= 600_000) == (status.pruned > 0) == (name == "prune")
        assert (status.settings.learner == "multinomial") == (name == "rebuild")


def start(function, *arguments):
    """Forked, so that a kill lands in the work and not in Python's start-up."""
    process = FORK.Process(target=function, args=arguments)
    process.start()
    return process


def finished(process):
    process.join()
    return process.exitcode


def run_command(arguments):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    sys.argv, sys.stdout, sys.stderr = ["spamnb", *arguments], io.StringIO(), io.StringIO()
    status = program.run(program.spamnb)
    print(sys.stderr.getvalue().replace("\nspamnb: interrupted\n", ""), end="", file=sys.__stderr__)
    sys.exit(status)


def stop_at_random(scene, name, times, number, chance):
    """Signal a command until that has stopped it `times` times."""
    program.spamnb.get_command(None, name)  # imported once, here
    scene.reset()
    began = time.monotonic()
    assert finished(start(run_command, scene.command(name))) == 0
    seconds, stopped = time.monotonic() - began, 0
    while stopped < times:
        scene.reset()
        process, delay = start(run_command, scene.command(name)), chance.uniform(0, 1.1 * seconds)
        time.sleep(delay + (0.03 if number == signal.SIGINT else 0))
        os.kill(process.pid, number)
        if finished(process) == 0:
            seconds *= 0.98
            continue
        stopped += 1
        seconds *= 1.002
        scene.assert_intact()
        scene.assert_completes(name)
    return f"{stopped} times: the model opened, lost nothing, and a second run completed the job"


def kill_in_migration(ledger, folder, times, chance):
    """Kill the first write to a copy of a ledger of format 1."""
    model = Path(tempfile.mkdtemp(dir=folder), "model")
    command = ["settings", "--spam-threshold", "0.99", "--model", str(model)]

    def reset():
        shutil.rmtree(model, ignore_errors=True)
        model.mkdir()
        shutil.copyfile(ledger, model / "ledger.sqlite")

    def query(sql):
        with closing(sqlite3.connect(model / "ledger.sqlite")) as connection:
            return connection.execute(sql).fetchall()

    def contents():
        messages = [(*each[:3], each.learnt, each.packed) for each in records(model)]
        return messages, query("SELECT name, value FROM notes ORDER BY name")

    program.spamnb.get_command(None, "settings")  # imported once, here
    reset()
    assert query("SELECT version FROM format") == [(1,)]
    before, began = contents(), time.monotonic()
    assert finished(start(run_command, command)) == 0
    seconds, formats = time.monotonic() - began, []
    while len(formats) < times:
        reset()
        process = start(run_command, command)
        time.sleep(chance.uniform(0, 1.1 * seconds))
        process.kill()
        if finished(process) == 0:
            seconds *= 0.98
            continue
        assert contents() == before
        formats += query("SELECT version FROM format")[0]
        assert finished(start(run_command, command)) == 0
        assert (contents(), query("SELECT version FROM format")) == (before, [(2,)])
        assert_opens_sound(model)
    return (
        f"{times} times, {formats.count(2)} of them after the commit: all {len(before[0])} "
        "messages were there, and a second run completed the job"
    )


def learn_singly(scene, reports):
    with SpamFilter(scene.model) as spam_filter:
        for message in scene.later[0]:
            spam_filter.learn(message, "ham")
            os.write(reports, b".")


def kill_between_reports(scene, times, chance):
    reported = 0
    for _ in range(times):
        scene.reset()
        reading, writing = os.pipe()
        process = start(learn_singly, scene, writing)
        os.close(writing)
        with os.fdopen(reading, "rb") as reports:
            count = len(reports.read(chance.randrange(1, 20)))
            time.sleep(chance.uniform(0, 0.01))
            process.kill()
            assert finished(process) == -signal.SIGKILL
            count += len(reports.read())
        scene.assert_intact()
        learnt = labels_of(scene.later[0][:count], ["ham"] * count)
        assert learnt.items() <= labels_in(scene.model).items()
        reported += count
    return f"{times} times: all {reported} messages reported as learnt were there"


def write_beside_others(model, writer, each):
    """Messages of its own, singly; some that every writer learns; and one that it forgets."""
    with SpamFilter(model) as spam_filter:
        outcomes = []
        for number, message in enumerate(letters("spam", each, start=writer * each)):
            outcomes.append(spam_filter.learn(message, "spam"))
            outcomes += spam_filter.partial_fit(letters("ham", 1, start=number), ["ham"])
            if number == writer % each:
                [passing] = letters("ham", 1, start=each + writer)
                spam_filter.learn(passing, "ham")
                assert spam_filter.forget(passing)
        assert_sound(spam_filter)
    return outcomes.count("new")


def read_beside_others(model, done):
    verdicts, spam = 0, 0
    with SpamFilter(model) as spam_filter:
        while not done.exists():
            verdicts += len(spam_filter.classify_many(letters("spam", 2)))
            assert spam <= (spam := spam_filter.status().spam)
            if verdicts % 100 == 2:
                assert_sound(spam_filter)
            time.sleep(0.03)
        assert_sound(spam_filter)
    return verdicts


def crowd(model, folder, each):
    done = Path(tempfile.mkdtemp(dir=folder), "done")
    with ProcessPoolExecutor(16, FORK) as pool:
        readers = [pool.submit(read_beside_others, model, done) for _ in range(8)]
        try:
            new = sum(pool.map(partial(write_beside_others, model, each=each), range(8)))
        finally:
            done.touch()
        verdicts = sum(reader.result() for reader in readers)
    mail = letters("spam", 8 * each) + letters("ham", each)
    assert labels_in(model) == labels_of(mail, ["spam"] * 8 * each + ["ham"] * each)
    assert new == len(mail)
    assert_opens_sound(model)
    return f"{new} messages, each new once; {verdicts} verdicts; no error; exact counts"


def starve(scene, hardship, sizes):
    """Each command, in each hardship, succeeds or fails with a line. Verdicts go on."""
    refusals = 0
    for size in sizes:
        for name in ("train", "sync", "prune", "rebuild", "import"):
            scene.reset()
            with hardship(scene.model, size) as run:
                done = run([*SPAMNB, *scene.command(name)])
                classify = [*SPAMNB, "classify", "--exit-code", "--model", scene.model]
                assert run(classify, input=scene.earlier[0][0].decode()).returncode == 1
            if done.returncode:
                *warnings, error = done.stderr.splitlines()
                assert (done.returncode, str(scene.model) in error) == (3, True), done.stderr
                assert all("undo" in line or "history" in line for line in warnings), warnings
                refusals += 1
            scene.assert_intact()
            scene.assert_completes(name)
    assert refusals
    return f"{5 * len(sizes)} runs, {refusals} refused in one line; verdicts went on; nothing lost"


run = partial(subprocess.run, capture_output=True, text=True)


@contextmanager
def file_size_limit(model, size):
    yield partial(run, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)))


@contextmanager
def read_only_folder(model, _):
    set_writable(model, False)
    yield lambda command, **options: run([*UNPRIVILEGED, *command], **options)
    set_writable(model, True)


@contextmanager
def full_disk(model, room):
    ballast = model.with_name("ballast")
    with ballast.open("wb", buffering=0) as file:
        try:
            while True:
                file.write(bytes(1 << 20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        file.truncate(file.tell() - room)
    yield run
    ballast.unlink()


def on_a_small_disk(folder, quick):
    """Run this script again where it may mount a disk of 40 MB that nothing else can see."""
    disk = tempfile.mkdtemp(dir=folder)
    mount = 'mount -t tmpfs -o size=40m none "$0" && exec "$@"'
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, disk]
    if not shutil.which("unshare") or run([*private, "true"]).returncode:
        return "not run: this system gives no private mounts"
    script = [sys.executable, "-m", "bench.faults", "--small-disk", disk, *["--quick"] * quick]
    return subprocess.check_output([*private, *script], text=True).strip()


def closed_pipe(scene):
    scene.reset()
    model = ["--model", scene.model]
    commands = [scene.command("train"), ["classify", scene.sources[1], *model], ["export", *model]]
    for command in commands:
        reading, writing = os.pipe()
        os.close(reading)
        done = subprocess.run([*SPAMNB, *command], stdout=writing, stderr=subprocess.PIPE)
        os.close(writing)
        assert (done.returncode, done.stderr) == (3, b""), done.stderr
    assert labels_in(scene.model) == scene.after
    assert all(record.packed for record in records(scene.model))
    return "`train`, `classify` and `export` ended quietly with status 3; the mail was learnt"


def table(folder, server, quick, old_ledger):
    chance = random.Random(0)
    kills, each = (2, 2) if quick else (100, 20)
    local, remote = Scene(folder, 50), Scene(folder, 50, server)
    for scene, database, times in ((local, "SQLite", kills), (remote, "PostgreSQL", kills // 20)):
        for name in ("train", "sync", "prune", "rebuild", "import"):
            result = stop_at_random(scene, name, max(times, 1), signal.SIGKILL, chance)
            yield f"`kill -9` in `{name}`, {database}", result
        result = kill_between_reports(scene, max(times, 1), chance)
        yield f"`kill -9` among single `learn`s, {database}", result
    if not quick:  # enough mail for worker processes, and for more than one transaction
        result = stop_at_random(Scene(folder, 600), "train", 10, signal.SIGKILL, chance)
        yield "`kill -9` in a `train` of 1,200", result
    result = kill_in_migration(old_ledger, folder, kills, chance)
    yield "`kill -9` in the migration from format 1, SQLite", result
    yield (
        "Ctrl-C in `train`",
        stop_at_random(local, "train", max(kills // 5, 1), signal.SIGINT, chance),
    )
    yield "8 writers and 8 readers, SQLite", crowd(Path(folder, "crowded"), folder, each)
    yield "8 writers and 8 readers, PostgreSQL", crowd(server.new_database(), folder, each)
    yield "A full disk", on_a_small_disk(folder, quick)
    limits = [20_000] if quick else [0, 100_000, 1_000_000]
    yield "A file size limit", starve(local, file_size_limit, limits)
    yield "A read-only folder", starve(local, read_only_folder, [None])
    yield "A closed pipe", closed_pipe(local)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--old-ledger", default=OLD_LEDGER, help="a ledger.sqlite that 0.1.0 wrote")
    parser.add_argument("--small-disk", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.small_disk:
        rooms = [0] if arguments.quick else [0, 100_000, 1_000_000]
        print(starve(Scene(arguments.small_disk, 50), full_disk, rooms))
        return
    initdb = shutil.which("initdb", path=os.pathsep.join([*FOLDERS, os.environ["PATH"]]))
    with tempfile.TemporaryDirectory() as folder, Server(initdb) as server:
        os.environ["XDG_CACHE_HOME"] = str(Path(folder, "cache"))
        print("| Fault | Result |\n|---|---|", flush=True)
        for fault, result in table(folder, server, arguments.quick, arguments.old_ledger):
            print(f"| {fault} | {result} |", flush=True)


if __name__ == "__main__":
    main()
