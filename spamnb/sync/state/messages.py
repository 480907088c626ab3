"""What sync stores about each message."""

import os
import zlib
from enum import IntEnum
from typing import NamedTuple, Self

from spamnb.bayes.logspace import logistic
from spamnb.filter import Verdict
from spamnb.filter.findings import VerdictLabel
from spamnb.mail.identity import identity_of
from spamnb.mail.mime import parse
from spamnb.mail.sources.flags import Flags

# Reserved values of `received_crc`: a message in Sent, and one that the user ran `forget` on.
SENT, FORGOTTEN = 1, 2
VERDICTS: tuple[VerdictLabel, ...] = ("ham", "unsure", "spam")
NONE = -1  # the code for no keyword, or no verdict
UNKNOWN = -2  # the code for a keyword in format 1, which did not record them


class Delivery(NamedTuple):
    """One arrival of a message.

    Moving the message keeps both numbers. Sending it again keeps only the identity.
    """

    identity: int
    received_crc: int  # a checksum of the topmost Received field; 0 if there is none

    @classmethod
    def of(cls, raw: bytes) -> Self:
        message = parse(raw)
        received = message.root.named.get(b"received", b"")
        return cls(identity_of(message), zlib.crc32(b"".join(received.split())))


class LabelStatus(IntEnum):
    WAITING = 0  # not labelled yet
    PROVISIONAL = 1  # still waiting, but learnt meanwhile as a guess
    FINAL = 2  # only a correction relabels it, so sync never undoes `train` or `forget`
    CONFLICT = 3  # first seen both in Junk and in a ham folder
    FROM_FOLDER = 4  # labelled by its folder; answering or flagging it still counts
    NO_LABEL = 5  # its wait ended without a label; answering or flagging it still counts


class SortStatus(IntEnum):
    NEW = 0
    JUDGED = 1  # --sort has moved it or left it, and does not judge it again
    LEARNT = 2  # by a sorting model
    EXCLUDED = 3  # it was forgotten


class MessageState(NamedTuple):
    """The sync state of one delivery. The fields are stored in this order."""

    in_junk: bool  # where it was last; finding it elsewhere means that the user moved it
    since: int  # when its wait began
    status: LabelStatus = LabelStatus.WAITING
    skip_filing: bool = False  # --move leaves it alone: it has been in Junk, or was classified
    filed_key: int = 0  # its key in the inbox, if --move began to file it
    gone_since: int = 0  # when it left the followed folders, if it has
    was_absent: bool = False  # at the last run it was in no folder, or under both ham and spam
    is_preexisting: bool = False  # it was there when the user named its folder
    was_in_inbox: bool = False
    keyword: int = NONE  # as last seen: 1 for junk, 0 for not junk
    arrived: int = 0
    verdict_code: int = NONE  # the index in VERDICTS of its verdict when first seen
    log_odds: float = 0.0
    was_erased: bool = False  # it left Junk, and was not found in Trash
    sort: int = SortStatus.NEW
    sorted_to: int = 0  # the code of the folder that --sort moved it to, until the user moves it
    sorted_key: int = 0  # its key in the inbox at that time
    sender: int = 0  # a checksum of its sender or list, once a sorting model has learnt it

    @property
    def is_waiting(self) -> bool:
        return self.status <= LabelStatus.PROVISIONAL

    @property
    def verdict(self) -> Verdict | None:
        if self.verdict_code == NONE:
            return None
        return Verdict(VERDICTS[self.verdict_code], float(logistic(self.log_odds)), self.log_odds)

    def may_get_label(self, flags: Flags) -> bool:
        """Whether it can be labelled without being moved or given a keyword."""
        if self.status in (LabelStatus.FROM_FOLDER, LabelStatus.NO_LABEL):
            return flags.answered or flags.flagged
        return self.status != LabelStatus.FINAL

    def with_verdict(self, verdict: Verdict) -> Self:
        return self._replace(verdict_code=VERDICTS.index(verdict.label), log_odds=verdict.log_odds)

    def unsorted(self) -> Self:
        return self._replace(sorted_to=0, sorted_key=0)

    def finalised(self, in_junk: bool, now: int) -> Self:
        final = self._replace(status=LabelStatus.FINAL, skip_filing=True, filed_key=0)
        return final._replace(in_junk=in_junk, since=now)


def folder_code(source: str) -> int:
    return zlib.crc32(os.fsencode(source)) or 1


def keyword_code(flags: Flags) -> int:
    return NONE if flags.junk is None else int(flags.junk)
