"""bogofilter as an `OnlineFilter`: the real program, with its defaults and its own word list."""

import math
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from pathlib import Path

from spamnb.errors import SpamnbError
from spamnb.filter import Verdict
from spamnb.filter.findings import VerdictLabel

_LABELS: tuple[VerdictLabel, ...] = ("spam", "ham", "unsure")  # by exit status
_TINY = 1e-17  # it prints 16 decimals


def is_installed() -> bool:
    return shutil.which("bogofilter") is not None


class Bogofilter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._has_learnt = False

    def read_ahead(self, messages: Iterable[bytes]) -> Iterator[bytes]:
        return iter(messages)

    def classify_many(self, messages: Iterable[bytes]) -> list[Verdict]:
        return [self._classify(message) for message in messages]

    def partial_fit(self, messages: Iterable[bytes], labels: Iterable[str]) -> None:
        for message, label in zip(messages, labels, strict=True):
            self._run("-s" if label == "spam" else "-n", message)
            self._has_learnt = True

    def _classify(self, message: bytes) -> Verdict:
        if not self._has_learnt:  # it has no word list yet, and would fail
            return Verdict("unsure", 0.5, 0.0)
        done = self._run("-TT", message)
        probability = float(done.stdout.split()[0])
        log_odds = math.log(max(probability, _TINY) / max(1 - probability, _TINY))
        return Verdict(_LABELS[done.returncode], probability, log_odds)

    def _run(self, flag: str, message: bytes) -> subprocess.CompletedProcess[bytes]:
        # -C: no configuration file, which could point it at the user's own word list.
        command = ["bogofilter", "-C", "-d", str(self._folder), flag]
        done = subprocess.run(command, input=message, capture_output=True, check=False)
        if not 0 <= done.returncode < len(_LABELS):
            raise SpamnbError(f"bogofilter failed: {done.stderr.decode(errors='replace').strip()}")
        return done
