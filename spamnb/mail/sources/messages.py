"""What every source yields, and how its errors are worded."""

import copy
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from spamnb.errors import InputError
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.mail.sources.flags import Flags

TOO_LARGE = f"the message is over the limit of {MAX_MESSAGE_BYTES // 10**6} MB"


@dataclass(frozen=True)
class RawMessage:
    """A message, and where it came from: `path`, `path:3` for the third of an mbox, or `-`."""

    origin: str
    raw: bytes
    flags: Flags | None = field(default=None, compare=False)  # only from IMAP


@dataclass(frozen=True)
class Unreadable:
    """One item of a source that could not be read, while the others could."""

    origin: str
    reason: str


class EmptySourceError(InputError):
    """A source is there but holds no mail, which is ordinary for a folder that is watched."""


@contextmanager
def name_in_errors(source: str, action: str = "read") -> Iterator[None]:
    """Re-raise any error in reading a source as an `InputError` that names it."""
    try:
        yield
    except (OSError, InputError) as error:
        name = "standard input" if source == "-" else source
        named = copy.copy(error) if isinstance(error, InputError) else InputError()
        named.args = (f"cannot {action} {name}: {reason_for(error)}",)
        raise named from error


def reason_for(error: Exception) -> str:
    return getattr(error, "strerror", None) or str(error)
