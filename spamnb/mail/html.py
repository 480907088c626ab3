"""What a reader sees of an HTML part, what is hidden from them, and where its links lead.

This scans tags and builds no tree, so that it takes linear time on anything. A standard HTML
parser does not: Lexbor took 1.7 s and 800 MB for 20 KB of unclosed <b> tags.
"""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import repeat

_TEXT = rb"([^<]*+(?:<(?![a-zA-Z!?/])[^<]*+)*)"
_LEADING_TEXT = re.compile(_TEXT)
# Each match has: a skipped element's name, a whole tag, the tag's name, and the text behind it.
_MARKUP = re.compile(
    rb"""<(?: !--(?:-?>|.*?(?:--!?>|\Z))
            | (?=[sStT]) (?i: (script|style|title)[\s>] .*? (?:</\1[^>]*+>?|\Z) )
            | ( (/?[a-zA-Z][^\s/>]*+) [^>=]*+
                (?: =\s*+(?:"[^"]*+"|'[^']*+')? [^>=]*+ ){0,1000} ) >?
            | [!?/][^>]*+>? )"""
    + _TEXT,
    re.VERBOSE | re.DOTALL,
)
_BLOCKS = (
    b"address article aside blockquote body br button caption center dd div dl dt fieldset "
    b"figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr img input li main nav ol option p "
    b"pre section table tbody td textarea tfoot th thead tr ul"
).split()
# Only these part words: "Vi<b>ag</b>ra" is one word to a reader.
_GAPS = dict.fromkeys([*_BLOCKS, *(b"/" + name for name in _BLOCKS)], b" ")
_ENDING_A_PARAGRAPH = _GAPS.keys() - {b"br", b"img", b"input"}
_VOID = frozenset(b"area base br col embed hr img input link meta source track wbr".split())

# Ways of hiding text, in a tag in lower case, each with the property that undoes it further in:
# layout tools set a size of 0 on a wrapper, and a real size on the text inside it.
_NEVER = b"\0"
_WHITE = rb"""[\s"']*+(?:white|\#?f{6}|\#fff\b|rgb\(255,\s*+255,\s*+255\))"""
_HIDING = {
    re.compile(rb"display\s*+:\s*+none"): _NEVER,
    re.compile(rb"visibility\s*+:\s*+hidden"): b"visible",
    re.compile(rb"opacity\s*+:\s*+0(?![.\d]{0,9}[1-9])"): _NEVER,
    re.compile(rb"hidden(?<=[^:]\shidden)(?=[\s\0=]|$)(?![^\0\"'=]{0,99}[\"'])"): _NEVER,
    re.compile(rb"font-size\s*+:\s*+(?:0(?![.\d]{0,9}[1-9])|[012](?:\.\d++)?p[xt])"): b"font-size",
}
_HIDING_ON_WHITE = {re.compile(rb"color(?<![\w-]color)\s*+[:=]" + _WHITE): b"color", **_HIDING}
_BACKDROP = re.compile(rb"b(?:gcolor|ackground[\w-]{0,12})\s*+[:=](?!%s)" % _WHITE)
_TARGET = re.compile(rb"""://[^\s"'\0]++""")
_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset\s*+=[\s"']*+([\w:-]+)""", re.IGNORECASE)
_REFERENCE = re.compile(rb"&#?\w{1,32};?")


@dataclass(frozen=True, slots=True)
class Page:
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
    _, tags, names, texts = zip((b"", b"", b"", leading), *_MARKUP.findall(source), strict=True)
    markup = b"\0".join(tags).lower()
    names = b"\0".join(names).lower().split(b"\0")

    pieces = [b""] * (2 * len(names))  # for each tag: a gap or nothing, and the text behind it
    pieces[::2], pieces[1::2] = map(_GAPS.get, names, repeat(b"")), texts
    hidden: list[bytes] = []
    on_white = not _BACKDROP.search(markup) and b"<style" not in source
    for start, end in _hidden_spans(markup, names, _HIDING_ON_WHITE if on_white else _HIDING):
        hidden += texts[start:end]
        pieces[2 * start : 2 * end] = [b""] * (2 * (end - start))
    shown = _unescape(b"".join(pieces))
    return Page(shown, _unescape(b" ".join(hidden)), _TARGET.findall(markup), markup)


def _hidden_spans(
    markup: bytes, names: list[bytes], ways: dict[re.Pattern[bytes], bytes]
) -> Iterator[tuple[int, int]]:
    """The ranges of tags whose text cannot be seen: not displayed, tiny, or white on white."""
    found = [(at.start(), undoing) for way, undoing in ways.items() for at in way.finditer(markup)]
    tags = markup.split(b"\0") if found else []
    start = end = position = 0
    for next_position, undoing in sorted(found):
        start += markup.count(b"\0", position, next_position)
        position, name = next_position, names[start]
        if start < end or name in _VOID or name.startswith(b"/"):
            continue
        depth, closing, end = 1, b"/" + name, start + 1
        while end < len(names) and undoing not in tags[end]:
            depth += (names[end] == name) - (names[end] == closing)
            if depth == 0 or (name == b"p" and names[end] in _ENDING_A_PARAGRAPH):
                break
            end += 1
        yield start, end


def _unescape(text: bytes) -> bytes:
    return _REFERENCE.sub(lambda found: _character(found[0]), text.replace(b"&nbsp;", b" "))


@lru_cache(maxsize=1024)
def _character(reference: bytes) -> bytes:
    return html.unescape(reference.decode()).encode()
