"""What the history holds. All text in it is the sender's: escape it wherever it is shown."""

from dataclasses import asdict, dataclass
from datetime import date
from typing import Literal

from spamnb.filter.findings import VerdictLabel
from spamnb.mail.heading import Heading

# "review" is unsure mail, newest first; then spam, and then ham, each the least certain first.
Order = Literal["newest", "review"]


@dataclass(frozen=True)
class HistoryEntry:
    number: int
    time: int  # when it was judged, in Unix seconds
    identity: int
    sender: str  # the From address; empty if there is none
    sender_name: str
    subject: str
    message_id: str  # without its angle brackets
    verdict: VerdictLabel
    probability: float  # that it is spam
    reason: str  # the main one
    command: str  # the one that judged it: "sync", "filter", "serve" or "library"
    folder: str  # where sync found it
    filed_to: str  # where sync moved it, if it did
    label: Literal["spam", "ham"] | None = None  # the one that a person has given it, if any

    @property
    def heading(self) -> Heading:
        return Heading(self.sender, self.sender_name, self.subject, self.message_id)

    def as_json(self) -> dict[str, object]:
        return {name: value for name, value in asdict(self).items() if name != "identity"}


@dataclass
class DayCounts:
    """The verdicts of one day in local time, and how many of them a person has corrected."""

    day: date
    spam: int = 0
    unsure: int = 0
    ham: int = 0
    filed: int = 0  # moved to Junk by sync
    rescued: int = 0  # called spam, and labelled as ham
    missed: int = 0  # called ham or unsure, and labelled as spam

    @property
    def corrections(self) -> int:
        return self.rescued + self.missed
