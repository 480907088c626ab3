"""The two labels of mail, and which label may replace which."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from numpy.typing import NDArray

from spamnb.errors import InputError
from spamnb.store.index import MessageIndex, Origin

HAM, SPAM = 0, 1  # the numbers of the classes


class Label(NamedTuple):
    spam: bool
    origin: Origin

    def replaces(self, old: "Label") -> bool:
        """Whether this label is stored in place of `old`.

        The same class is stored again only from a higher origin. The opposite class needs an origin
        at least as high, unless the old label was the program's own.
        """
        if Origin.SENT in (self.origin, old.origin):  # a synthetic reply is another text
            return False
        if self.spam == old.spam:
            return self.origin > old.origin
        return self.origin >= old.origin or old.origin < Origin.FOLDER


def is_spam(label: str) -> bool:
    if not isinstance(label, str) or label.lower() not in ("spam", "ham"):
        raise InputError(f'a label is "spam" or "ham", not {label!r}')
    return label.lower() == "spam"


def spam_among(entries: NDArray[Any]) -> NDArray[Any]:
    """Which of these entries of the message index are spam."""
    return entries["label"] == SPAM


def labels_in(index: MessageIndex, identities: Iterable[int]) -> dict[int, Label]:
    known = index.lookup(identities).items()
    return {identity: Label(each.label == SPAM, each.origin) for identity, each in known}
