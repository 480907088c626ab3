"""The risk that accuracy on past mail hides: junking wanted mail of a new kind, or a new sender."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from spamnb.filter import SpamFilter
from spamnb.mail.addresses import first_address
from spamnb.mail.mime import Part
from spamnb.mail.sources import read_source
from spamnb.mail.sources.messages import RawMessage

# Model-written receipts, codes, notices and newsletters, which the starter has not learnt from.
EVERYDAY = Path(__file__).with_name("everyday.mbox")


@dataclass
class Junked:
    junked: int = 0
    messages: int = 0

    @classmethod
    def of_everyday_mail(cls, spam_filter: SpamFilter) -> Self:
        mail = [found.raw for found in read_source(str(EVERYDAY)) if isinstance(found, RawMessage)]
        labels = [verdict.label for verdict in spam_filter.classify_many(mail)]
        return cls(labels.count("spam"), len(labels))

    @property
    def share(self) -> float | None:
        return self.junked / self.messages if self.messages else None


class FirstMessages:
    """Counts how often a filter junks the first ham from each sender in a stream."""

    def __init__(self, spam_filter: SpamFilter) -> None:
        self.result = Junked()
        self._filter = spam_filter
        self._seen = {b""}

    def see(self, raw: bytes, header: Part, is_learnt: bool) -> None:
        sender = first_address(header.named.get(b"from", b"")).address
        if sender not in self._seen and not is_learnt:
            self.result.messages += 1
            self.result.junked += self._filter.classify(raw).label == "spam"
        self._seen.add(sender)


@dataclass(frozen=True)
class Risk:
    """Each is None if it was not measured."""

    everyday_by_your_model: Junked | None = None
    everyday_after_this_mail: Junked | None = None
    first_messages: Junked | None = None

    def as_json(self) -> dict[str, dict[str, float | None] | None]:
        return {
            name: junked and {**vars(junked), "share": junked.share}
            for name, junked in vars(self).items()
        }

    def lines(self) -> list[str]:
        rows = {
            "Everyday mail, by your model": self.everyday_by_your_model,
            "Everyday mail, after learning this mail": self.everyday_after_this_mail,
            "Your first messages from a sender": self.first_messages,
        }
        return ["Wanted mail that would be junked:"] + [
            f"  {name:41}{each.share:6.1%}  ({each.junked:,} of {each.messages:,})"
            for name, each in rows.items()
            if each and each.messages
        ]
