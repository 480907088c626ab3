"""What a reader sees of an HTML part, what is hidden from them, and where its links lead."""

import re
from itertools import pairwise, repeat
from typing import NamedTuple

from spamnb.mail.html.tags import Markup, attributes_of, scan, unescape
from spamnb.mail.html.tree import GAPS

_MAY_HIDE = (b"style", b"color", b"hidden", b"text", b"popover", b"\0small", b"\0su")
_NO_WIDTH = re.compile(rb"""width=["']?0""")
_NEVER_SHOWN = frozenset(b"audio datalist desc details dialog metadata rp template video".split())
_TARGET = re.compile(rb"""://[^\s"'\0]++""")
_IRREGULAR_LINK = re.compile(
    rb"""href(?!=["']?+(?:https?://[\w.-]++[/?#"'\0]|mailto:|[#"']))[^\0]*+"""
)
_CHARSET = re.compile(rb"""<meta[^<>]{0,200}?charset\s*+=[\s"']*+([\w:-]+)""", re.IGNORECASE)


class Page(NamedTuple):
    shown: bytes
    hidden: bytes
    links: list[bytes]
    tags: bytes  # with their attributes, in lower case
    whole: bool  # False if its styles were too costly to apply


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
    markup = scan(source)
    pieces = [b""] * (2 * len(markup.names))  # for each tag: a gap or nothing, and the text behind
    pieces[::2], pieces[1::2] = map(GAPS.get, markup.names, repeat(b"")), markup.texts
    found = _hidden(markup)
    numbers, joins = found or ([], [])
    hidden = _joined(pieces, numbers)
    for number in numbers:
        pieces[2 * number + 1] = b""
    for left, right in joins:
        pieces[2 * left + 2 : 2 * right + 1] = [b""] * (2 * (right - left) - 1)
    links = _TARGET.findall(_IRREGULAR_LINK.sub(_regular_link, markup.tags))
    return Page(unescape(b"".join(pieces)), unescape(hidden), links, markup.tags, found is not None)


def _joined(pieces: list[bytes], numbers: list[int]) -> bytes:
    """These texts, with a space wherever something lies between two of them."""
    places = [2 * number + 1 for number in numbers]
    texts = [pieces[place] for place in places[:1]]
    for earlier, place in pairwise(places):
        texts += b" " if any(pieces[earlier + 1 : place]) else b"", pieces[place]
    return b"".join(texts)


def _hidden(markup: Markup) -> tuple[list[int], list[tuple[int, int]]] | None:
    is_styled = markup.sheets or any(sign in markup.tags for sign in _MAY_HIDE)
    if not (is_styled or _NO_WIDTH.search(markup.tags)) and _NEVER_SHOWN.isdisjoint(markup.names):
        return [], []
    from spamnb.mail.css.sheets import OverBudgetError
    from spamnb.mail.html.hiding import find_hidden

    try:
        return find_hidden(markup)
    except OverBudgetError:
        return None


def _regular_link(found: re.Match[bytes]) -> bytes:
    """The rest of a tag from "href" on, with its address as a browser follows it."""
    target = attributes_of(found[0]).get("href", "")
    target = re.sub(r"[\t\r\n]", "", target).strip().replace("\\", "/")
    if not (address := re.match(r"(?:https?:/*+|//)([^/?#]*+)", target)):
        return found[0]
    host = re.sub("%([2-7][0-9a-f])", lambda code: chr(int(code[1], 16)), address[1]).lower()
    return f"://{host}{target[address.end() :]}".encode()
