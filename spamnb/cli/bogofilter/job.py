"""Doing what bogofilter's flags ask, with its output formats and exit statuses."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, tee
from pathlib import Path

import click

from spamnb import __version__
from spamnb.cli.commands.classify import EXIT_CODES
from spamnb.cli.passthrough import relay
from spamnb.cli.terminal import warn
from spamnb.errors import LimitError
from spamnb.filter import SpamFilter, Verdict
from spamnb.filter.workers import all_cores
from spamnb.mail.identity import identity_of
from spamnb.mail.mime import MAX_MESSAGE_BYTES, parse
from spamnb.mail.sources import read_source
from spamnb.mail.sources.files import read_one
from spamnb.mail.sources.folders import mail_files
from spamnb.mail.sources.messages import EmptySourceError, RawMessage, Unreadable
from spamnb.mail.verdict_headers import add_headers
from spamnb.store.settings import Settings
from spamnb.text.printable import printable

FIELD = "X-Bogosity"
_UNSCORED = Verdict("unsure", 0.5, 0.0)
_NEARLY_ONE = 1 - 1e-15
_LETTERS = {"spam": "s", "ham": "n", None: ""}


@dataclass(frozen=True)
class Job:
    model: str
    starter: bool
    spam_cutoff: float | None
    ham_cutoff: float | None  # 0 turns unsure into ham

    learn: str | None  # a label
    unlearn: str | None
    update: bool

    paths: tuple[str, ...]
    paths_on_stdin: bool
    mbox: bool

    passthrough: bool
    embedded: bool
    names_paths: bool
    terse: bool
    fixed: int  # how many -T
    verbose: bool
    logs: bool

    def run(self) -> int:
        """Return the exit status, which for several messages is that of the last."""
        if self.passthrough:
            last = self._pass_through()
        else:
            with self._open() as spam_filter:
                if self.learn or self.unlearn:
                    self._train(spam_filter, (message.raw for message in self._mail(as_mbox=True)))
                    return 0
                last = _UNSCORED
                for path, last in self._verdicts(spam_filter, self._mail(self.mbox)):
                    self._print(path, last)
        return 0 if self.embedded or self.learn or self.unlearn else EXIT_CODES[last.label]

    def _open(self) -> SpamFilter:
        spam = self.spam_cutoff and min(self.spam_cutoff, _NEARLY_ONE)
        ham = self.ham_cutoff
        below_default = spam and ham is None and spam < Settings().ham_threshold
        if ham == 0 or (spam and ham == self.spam_cutoff) or below_default:
            ham = spam and min(Settings().ham_threshold, spam / 2)
        spam_filter = SpamFilter(
            self.model,
            starter=self.starter,
            spam_threshold=spam,
            ham_threshold=ham,
            workers=all_cores(),
        )
        spam_filter.command = "bogofilter"
        return spam_filter

    def _pass_through(self) -> Verdict:
        verdict = _UNSCORED

        def marked(message: bytes) -> bytes:
            nonlocal verdict
            readable = message if len(message) <= MAX_MESSAGE_BYTES else b""
            with self._open() as spam_filter:
                [(_, verdict)] = self._verdicts(spam_filter, [RawMessage("-", readable)])
                self._train(spam_filter, [readable])
            return add_headers(message, {FIELD: _bogosity(verdict)}, replacing=[FIELD])

        relay(marked, MAX_MESSAGE_BYTES)
        return verdict

    def _mail(self, as_mbox: bool) -> Iterator[RawMessage]:
        """The messages. One that is empty or past the limit has no bytes, but keeps its place."""
        listed = (os.fsdecode(line.rstrip(b"\r\n")) for line in sys.stdin.buffer)
        for path in filter(None, listed) if self.paths_on_stdin else self.paths or ["-"]:
            is_folder = path != "-" and Path(path).is_dir()
            for file in mail_files(path) if is_folder else [path]:
                yield from _read(file, as_mbox and not is_folder)

    def _verdicts(
        self, spam_filter: SpamFilter, mail: Iterable[RawMessage]
    ) -> Iterator[tuple[str, Verdict]]:
        mail, ahead = tee(mail)
        messages = (message.raw for message in ahead)
        # Claws Mail sends a path only once it has the verdict on the one before.
        one_by_one = self.paths_on_stdin or self.update
        classify = partial(map, spam_filter.classify) if one_by_one else spam_filter.classify_stream
        verdicts = classify(messages)
        for message, verdict in zip(mail, verdicts, strict=True):
            if not message.raw:
                verdict = _UNSCORED
            if verdict.label != "unsure":
                if self.update:
                    spam_filter.learn(message.raw, verdict.label, by_person=False)
            elif self.ham_cutoff is not None and self.ham_cutoff in (0, self.spam_cutoff):
                verdict = replace(verdict, label="ham")
            if not (self.learn or self.unlearn):
                self._log(f"{FIELD}: {_bogosity(verdict).replace('tests=bogofilter, ', '')}")
            yield message.origin, verdict

    def _train(self, spam_filter: SpamFilter, messages: Iterable[bytes]) -> None:
        messages = filter(None, messages)
        if self.learn:  # a new label replaces the old, so -Sn and -Ns have nothing to forget
            outcomes = spam_filter.learn_stream((message, self.learn) for message in messages)
            count = sum(1 for _ in outcomes)
        elif self.unlearn:
            learnt = (raw for raw in messages if _label_of(spam_filter, raw) == self.unlearn)
            first = next(learnt, None)
            count = len(spam_filter.forget_many(chain([first], learnt))) if first else 0
        else:
            return
        flags = _LETTERS[self.unlearn].upper() + _LETTERS[self.learn]
        self._log(f"register-{flags}, {count} messages")
        if self.verbose:
            click.echo(f"# {count} message{'s' * (count != 1)}", err=True)

    def _log(self, line: str) -> None:
        if self.logs:
            import syslog

            syslog.openlog("bogofilter", syslog.LOG_PID, syslog.LOG_MAIL)
            syslog.syslog(syslog.LOG_INFO, line)

    def _print(self, path: str, verdict: Verdict) -> None:
        letter, probability = verdict.label[0].upper(), verdict.probability
        if self.fixed:
            line = f"{letter} {probability:g}" if self.fixed == 1 else f"{probability:.16f}"
        elif self.terse:
            line = f"{letter} {probability:.6f}"
        elif self.verbose:
            line = f"{FIELD}: {_bogosity(verdict)}"
        else:
            return
        named = self.names_paths and (self.fixed or self.verbose)  # bogofilter's -t names none
        print(f"{printable(path)} {line}" if named else line, flush=self.paths_on_stdin)


def _bogosity(verdict: Verdict) -> str:
    return (
        f"{verdict.label.title()}, tests=bogofilter, "
        f"spamicity={verdict.probability:.6f}, version={__version__}"
    )


def _read(path: str, as_mbox: bool) -> Iterator[RawMessage]:
    try:
        if as_mbox:
            for message in read_source(path):
                if isinstance(message, Unreadable):
                    warn(f"cannot read {message.origin}: {message.reason}")
                yield RawMessage(path, message.raw if isinstance(message, RawMessage) else b"")
        else:
            with nullcontext(sys.stdin.buffer) if path == "-" else Path(path).open("rb") as file:
                yield RawMessage(path, read_one(file, path))
    except (EmptySourceError, LimitError) as error:
        warn(str(error))
        yield RawMessage(path, b"")


def _label_of(spam_filter: SpamFilter, message: bytes) -> str | None:
    labels = spam_filter.labels_of([identity_of(parse(message))])
    return next(("spam" if label.spam else "ham" for label in labels.values()), None)
