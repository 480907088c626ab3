"""What a reader sees of an HTML part, what is hidden from them, and where its links lead.

This scans tags and builds no tree, so that it takes linear time on anything. A standard HTML
parser does not: Lexbor took 1.7 s and 800 MB for 20 KB of unclosed <b> tags.
"""

import html
import re
from dataclasses import dataclass
from itertools import chain

# Splitting on this gives, in turn: text, the name of a skipped element, a tag's name, attributes.
_MARKUP = re.compile(
    rb"""<(?: !--(?:-?>|.*?(?:--!?>|\Z))
            | (?i: (script|style|title)[\s>] .*? (?:</\1[^>]*+>?|\Z) )
            | (/?[a-zA-Z][^\s/>]*+) ((?: [^>=]++ | =\s*+(?:"[^"]*+"|'[^']*+')? )*+) >?
            | [!?/][^>]*+>? )""",
    re.VERBOSE | re.DOTALL,
)
_BLOCKS = (
    b"address article aside blockquote body br button caption center dd div dl dt fieldset "
    b"figcaption figure footer form h1 h2 h3 h4 h5 h6 header hr img input li main nav ol option p "
    b"pre section table tbody td textarea tfoot th thead tr ul"
).split()
# Only these part words: "Vi<b>ag</b>ra" is one word to a reader.
_GAPS = dict.fromkeys([*_BLOCKS, *(b"/" + name for name in _BLOCKS)], b" ")
_VOID = frozenset(b"area base br col embed hr img input link meta source track wbr".split())

# These match attributes in lower case.
_GONE = re.compile(
    rb"display\s*+:\s*+none|visibility\s*+:\s*+hidden|opacity\s*+:\s*+0(?![.\d]*[1-9])"
    rb"|(?<![:\w-])(?<!: )hidden(?=\s|$|=)"
)
_TINY = re.compile(rb"font-size\s*+:\s*+(?:0(?![.\d]*[1-9])|[012](?:\.\d+)?p[xt])")
_WHITE = rb"""[\s"']*+(?:white|\#?f{6}|\#fff\b|rgb\(255,\s*+255,\s*+255\))"""
_WHITE_TEXT = re.compile(rb"color(?<![\w-]color)\s*+[:=]" + _WHITE)
_BACKDROP = re.compile(rb"(?:bgcolor|background[\w-]{0,12})\s*+[:=](?!%s)" % _WHITE)
_TARGET = re.compile(rb"""(?:href|src|action)\s*+=\s*+["']?\s*+([^\s"'>]++)""")
_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset\s*+=[\s"']*+([\w:-]+)""", re.IGNORECASE)
_REFERENCE = re.compile(rb"&#?\w{1,32};?")


@dataclass(frozen=True, slots=True)
class Page:
    shown: bytes
    hidden: bytes
    links: list[bytes]
    tags: list[bytes]  # each opening tag with its attributes, in lower case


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
    pieces = _MARKUP.split(source)
    texts = pieces[4::4]  # the text behind each tag
    names = [name.lower() if name else b"" for name in pieces[2::4]]
    attributes = [found.lower() if found else b"" for found in pieces[3::4]]
    every_attribute = b"\n".join(attributes)

    hidden = []
    on_white = b"<style" not in source and not _BACKDROP.search(every_attribute)
    for start, end in _hidden_spans(names, attributes, on_white):
        hidden += texts[start:end]
        texts[start:end] = [b""] * (end - start)
    gaps = [_GAPS.get(name, b"") for name in names]
    shown = pieces[0] + b"".join(chain.from_iterable(zip(gaps, texts, strict=True)))
    tags = [name + rest for name, rest in zip(names, attributes, strict=True) if name > b"a"]
    links = _TARGET.findall(every_attribute)
    return Page(_unescape(shown), _unescape(b" ".join(hidden)), links, tags)


def _hidden_spans(
    names: list[bytes], attributes: list[bytes], on_white: bool
) -> list[tuple[int, int]]:
    """The ranges of tags whose text cannot be seen: not displayed, tiny, or white on white."""
    hiding = {rest: _way_of_hiding(rest, on_white) for rest in set(attributes)}
    spans, end = [], 0
    for start in [index for index, rest in enumerate(attributes) if hiding[rest]]:
        name = names[start]
        if start < end or name in _VOID or name.startswith(b"/"):
            continue
        # Layout tools set a size of 0 on a wrapper, and a real size on the text inside it.
        undoing = hiding[attributes[start]]
        depth, closing, end = 1, b"/" + name, start + 1
        while end < len(names) and undoing not in attributes[end]:
            depth += (names[end] == name) - (names[end] == closing)
            if depth == 0 or (name == b"p" and names[end] in _GAPS and names[end] != b"br"):
                break
            end += 1
        spans.append((start, end))
    return spans


def _way_of_hiding(attributes: bytes, on_white: bool) -> bytes:
    """Empty if these attributes hide nothing; else the property that would undo them."""
    if _GONE.search(attributes):
        return b"\0nothing"
    if _TINY.search(attributes):
        return b"font-size"
    return b"color" if on_white and _WHITE_TEXT.search(attributes) else b""


def _unescape(text: bytes) -> bytes:
    text = text.replace(b"&nbsp;", b" ")
    return _REFERENCE.sub(lambda found: html.unescape(found[0].decode()).encode(), text)
