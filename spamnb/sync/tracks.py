"""What sync remembers of each message from one run to the next."""

import zlib
from enum import IntEnum
from typing import NamedTuple

from spamnb.bayes.logspace import logistic
from spamnb.filter import Verdict
from spamnb.filter.findings import VerdictLabel
from spamnb.mail.identity import identity_of
from spamnb.mail.mime import parse

# Routes that stand for no arrival: a message as it was sent, and one that a person had forgotten.
SENT, FORGOTTEN = 1, 2
VERDICTS: tuple[VerdictLabel, ...] = ("ham", "unsure", "spam")
NONE = -1  # for a keyword or a verdict, which are stored as small numbers
UNKNOWN = -2  # for a keyword: format 1 did not look


class Delivery(NamedTuple):
    """One arrival of a message. Moving it keeps both numbers; sending it again changes `route`."""

    identity: int
    route: int

    @classmethod
    def of(cls, raw: bytes) -> "Delivery":
        message = parse(raw)
        received = message.root.named.get(b"received", b"")
        return cls(identity_of(message), zlib.crc32(b"".join(received.split())))


class Stage(IntEnum):
    WAITING = 0  # it has no label yet
    PROVISIONAL = 1  # likewise, but it is in the model as a guess
    SETTLED = 2  # only a correction has it learnt again, so `train` and `forget` have the last word
    CONFLICT = 3  # it was in Junk and in a ham folder when it was first seen
    PLACED = 4  # it was learnt from where it lies; answering or flagging it still counts
    PASSED = 5  # where it lies said nothing; likewise


class Track(NamedTuple):
    """What is known of a delivery. It outlives the message's stay, which may be interrupted."""

    in_junk: bool  # where it was last
    since: int
    stage: Stage = Stage.WAITING
    pinned: bool = False  # --move leaves it alone: it has been in Junk, or was judged already
    filed: int = 0  # the key that it had when --move set out to file it
    gone: int = 0  # since when it is in no folder
    interrupted: bool = False  # it has been in no folder, or on both sides, since it was placed
    was_there_first: bool = False
    was_in_inbox: bool = False
    mark: int = NONE  # its keyword when it was last seen: 1 for junk, 0 for not junk
    arrived: int = 0
    called: int = NONE  # its place in VERDICTS, when it was first seen
    log_odds: float = 0.0
    was_erased: bool = False  # it left its folder, and not for Trash

    @property
    def is_waiting(self) -> bool:
        return self.stage <= Stage.PROVISIONAL

    @property
    def verdict(self) -> Verdict | None:
        if self.called == NONE:
            return None
        return Verdict(VERDICTS[self.called], float(logistic(self.log_odds)), self.log_odds)

    def judged(self, verdict: Verdict) -> "Track":
        return self._replace(called=VERDICTS.index(verdict.label), log_odds=verdict.log_odds)
