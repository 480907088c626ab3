"""What a mail reader shows of an invitation (iCalendar, RFC 5545)."""

import re

_FOLD = re.compile(rb"\r?\n[ \t]")
_PROPERTY = re.compile(
    rb"""^(?:summary|description|location|comment|url|attach|x-alt-desc)
        ( (?:;(?:[^:;"\n]++|"[^"\n]*+")*+)*+ ) :([^\r\n]*+)""",
    re.IGNORECASE | re.MULTILINE | re.VERBOSE,
)
_ESCAPE = re.compile(rb"\\([\\;,nN])")


def event_texts(calendar: bytes) -> list[bytes]:
    r"""The titles, descriptions, places and links. Some may be HTML.

    >>> event_texts(b"UID:1\nSUMMARY;LANGUAGE=en:Tea\\, to\n day\nDESCRIPTION:At\\nfour")
    [b'Tea, today', b'At\nfour']
    """
    found = _PROPERTY.findall(_FOLD.sub(b"", calendar))
    values = [value for parameters, value in found if b"BASE64" not in parameters.upper()]
    return [_ESCAPE.sub(_unescaped, value) for value in dict.fromkeys(values)]


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return b"\n" if escape[1] in b"nN" else escape[1]
