"""What a reader sees of an HTML part, what is hidden from them, and where its links lead."""

import re
from itertools import repeat
from typing import NamedTuple

from spamnb.mail.html.tags import Markup, attributes_of, scan, unescape
from spamnb.mail.html.tree import BLOCKS, TABLE_PARTS

# Only these separate words: "Vi<b>ag</b>ra" is one word to a reader.
_BREAKS = BLOCKS | TABLE_PARTS | {b"body", b"br", b"button", b"hr", b"img", b"input", b"option"}
_GAPS = dict.fromkeys([*_BREAKS, *(b"/" + name for name in _BREAKS)], b" ")
_MAY_HIDE = (b"style", b"color", b"hidden", b"text", b"popover", b"\0small", b"\0su")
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
    pieces[::2], pieces[1::2] = map(_GAPS.get, markup.names, repeat(b"")), markup.texts
    numbers = _hidden(markup)
    for number in numbers or ():
        pieces[2 * number + 1] = b""
    hidden = unescape(b" ".join([markup.texts[number] for number in numbers or ()]))
    links = _TARGET.findall(_IRREGULAR_LINK.sub(_regular_link, markup.tags))
    return Page(unescape(b"".join(pieces)), hidden, links, markup.tags, numbers is not None)


def _hidden(markup: Markup) -> list[int] | None:
    is_styled = markup.sheets or any(sign in markup.tags for sign in _MAY_HIDE)
    if not is_styled and _NEVER_SHOWN.isdisjoint(markup.names):
        return []
    from spamnb.mail.css.sheets import OverBudgetError
    from spamnb.mail.html.hiding import hidden_texts

    try:
        return hidden_texts(markup)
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
