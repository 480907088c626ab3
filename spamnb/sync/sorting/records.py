"""A message as the record that a sorting model reads."""

import re
import zlib
from typing import NamedTuple, Self

from spamnb.mail.addresses import MAX_FIELD_BYTES, addresses_in, first_address
from spamnb.mail.excerpt import excerpt_of
from spamnb.mail.mime import parse
from spamnb.text.documents import Text

_MAX_RECIPIENTS = 5
_MAX_SUBJECT_WORDS = 20
_REPLY_PREFIXES = ("re", "fw", "fwd", "aw", "wg")
_IN_SUBJECT = "zq"  # no word starts so; with it, a word is a feature apart from that in the body


class SortingRecord(NamedTuple):
    text: Text
    sender: int  # a checksum of its mailing list, or else of its From address; 0 with neither

    @classmethod
    def of(cls, raw: bytes) -> Self:
        """Its visible text, and the fields by which people write their own filing rules."""
        message = parse(raw)
        excerpt, named = excerpt_of(message), message.root.named
        name, address = first_address(named.get(b"from", b"")[:MAX_FIELD_BYTES])
        recipients = addresses_in(named.get(b"to", b"")[:MAX_FIELD_BYTES])[:_MAX_RECIPIENTS]
        mailing_list = named.get(b"list-id", b"")[:MAX_FIELD_BYTES].rpartition(b"<")[2].strip()
        words = re.findall(r"\w+", _decoded(excerpt.subject).lower())
        words = [word for word in words if word not in _REPLY_PREFIXES][:_MAX_SUBJECT_WORDS]
        prose = _decoded(b" ".join([excerpt.subject, name, excerpt.text]))
        text = {
            "text": " ".join([*(_IN_SUBJECT + word for word in words), prose]),
            "thread": " ".join(words),
            "from": _decoded(address),
            "domain": _decoded(address.rpartition(b"@")[2]),
            "list": _decoded(mailing_list),
            "to": [_decoded(each) for _, each in recipients],
        }
        return cls(text, zlib.crc32((mailing_list or address).lower()))


def _decoded(value: bytes) -> str:
    return value.decode(errors="replace")
