"""What a reader sees of an HTML part, what is hidden from them, and where its links lead.

This scans tags and builds no tree, so that it takes linear time on anything. A standard HTML
parser does not: Lexbor took 1.7 s and 800 MB for 20 KB of unclosed <b> tags.
"""

import html
import re
from functools import lru_cache
from itertools import compress, repeat
from typing import NamedTuple

from spamnb.mail.hiding import BLOCKS, hidden_spans

_TEXT = rb"([^<]*+(?:<(?![a-zA-Z!?/])[^<]*+)*)"
_LEADING_TEXT = re.compile(_TEXT)
# A match has a skipped element's name and content, or a whole tag and its name; then the text.
_MARKUP = re.compile(
    rb"""<(?: !--(?: -?> | [^-]*+ (?>-(?!-!?>)[^-]*+)*+ (?:--!?>)? )
            | (?=[sStT]) ((?i:script|style|title))(?=[\s>]) [^>]*+>?
              ( [^<]*+ (?><(?!/(?i:\1))[^<]*+)*+ ) [^>]*+>?
            | ( (/?[a-zA-Z][^\s/>]*+) [^>=]*+
                (?: =\s*+(?:"[^"]*+"|'[^']*+')? [^>=]*+ ){0,1000} ) >?
            | [!?/][^>]*+>? )"""
    + _TEXT,
    re.VERBOSE,
)
# Only these part words: "Vi<b>ag</b>ra" is one word to a reader.
_GAPS = dict.fromkeys([*BLOCKS, *(b"/" + name for name in BLOCKS)], b" ")
_CSS_BYTES = 30_000
_TARGET = re.compile(rb"""://[^\s"'\0]++""")
_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset\s*+=[\s"']*+([\w:-]+)""", re.IGNORECASE)
_REFERENCE = re.compile(rb"&#?\w{1,32};?")


class Page(NamedTuple):
    shown: bytes
    hidden: bytes
    links: list[bytes]
    tags: bytes  # with their attributes, in lower case


def declared_charset(source: bytes) -> bytes:
    """The charset of a <meta> tag, for a part whose header names none."""
    found = _CHARSET.search(source, 0, 1024)
    return found[1] if found and not found[1].lower().startswith(b"utf-16") else b""


def read_html(source: bytes) -> Page:
    """
    >>> page = read_html(b'<p>Vi<b>ag</b>ra<i style="display:none">agenda</i>&nbsp;now</p>')
    >>> page.shown.decode().split(), page.hidden.split()
    (['Viagra', 'now'], [b'agenda'])
    """
    source = source.replace(b"\0", b"")
    leading = _LEADING_TEXT.match(source)[0]  # type: ignore[index]
    matches = [(b"", b"", b"", b"", leading), *_MARKUP.findall(source)]
    skipped, contents, tags, names, texts = zip(*matches, strict=True)
    styles = zip(filter(None, skipped), compress(contents, skipped), strict=True)
    css = b"".join(content for name, content in styles if name.lower() == b"style")[:_CSS_BYTES]
    markup = b"\0".join(tags).lower()
    names = b"\0".join(names).lower().split(b"\0")

    pieces = [b""] * (2 * len(names))  # for each tag: a gap or nothing, and the text behind it
    pieces[::2], pieces[1::2] = map(_GAPS.get, names, repeat(b"")), texts
    hidden: list[bytes] = []
    for start, end in hidden_spans(markup, names, css.lower()):
        hidden += texts[start:end]
        pieces[2 * start : 2 * end] = [b""] * (2 * (end - start))
    shown = _unescape(b"".join(pieces))
    return Page(shown, _unescape(b" ".join(hidden)), _TARGET.findall(markup), markup)


def _unescape(text: bytes) -> bytes:
    return _REFERENCE.sub(lambda found: _character(found[0]), text.replace(b"&nbsp;", b" "))


@lru_cache(maxsize=1024)
def _character(reference: bytes) -> bytes:
    return html.unescape(reference.decode()).encode()
