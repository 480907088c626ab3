"""One form for texts, and for names, that can be written in several ways."""

import re
import unicodedata

from spamnb.memo import Memo

_KEYS: Memo[str, str] = Memo(
    lambda name: re.sub(r"[\s_-]", "", normalised(name)).casefold(), 1 << 18
)


def normalised(text: str) -> str:
    """In NFC, and with plain spaces."""
    return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")


def key(name: object) -> str:
    """What the names of columns and fields are compared by, and stored as.

    >>> key("User ID"), key("user_id")
    ('userid', 'userid')
    """
    return _KEYS[str(name)]
