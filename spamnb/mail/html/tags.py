"""Splitting HTML into tags and texts, and reading a tag's attributes."""

import html
import re
from functools import lru_cache
from itertools import compress
from typing import NamedTuple

_TEXT = rb"([^<]*+(?:<(?![a-zA-Z!?/])[^<]*+)*)"
_LEADING_TEXT = re.compile(_TEXT)
# A match has the name and the rest of an element whose content is not markup, or a whole tag and
# its name; then the text. Most attributes are matched by the first, simpler loop, which is faster.
_MARKUP = re.compile(
    rb"""<(?: !--(?: -?> | [^-]*+ (?>-(?!-!?>)[^-]*+)*+ (?:--!?>)? )
            | (?=[sStTiInNxX][cCtTiIfFoOeEmM])
              ((?i:script|style|title|iframe|noembed|noframes|textarea|xmp))(?=[\s/>])
              ( [^<]*+ (?><(?!/(?i:\1)[\s/>])[^<]*+)*+ ) [^>]*+>?
            | ( (/?[a-zA-Z][^\s/>]*+) [^>=]*+ (?: ="[^"]*+" [^>=]*+ ){0,1000}+
                (?: =\s*+ (?:"[^"]*+"|'[^']*+'|[^\s>]*+) [^>=]*+ ){0,1000}+ ) >?
            | [!?/][^>]*+>? )"""
    + _TEXT,
    re.VERBOSE,
)
_ATTRIBUTE = re.compile(r"""([^\s=/]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?""", re.ASCII)
_REFERENCE = re.compile(rb"&(?:#[xX]?0*+[0-9a-fA-F]{0,9}|\w{1,32});?")


class Markup(NamedTuple):
    """All but the texts is in lower case. The first tag is empty, as is each comment."""

    tags: bytes  # without their brackets, and with a NUL between
    names: list[bytes]  # of each tag; that of an end tag starts with "/"
    texts: list[bytes]  # behind each tag
    sheets: list[tuple[bytes, bytes]]  # the attributes and the content of each <style>


def scan(source: bytes) -> Markup:
    source = source.replace(b"\0", b"")
    leading = _LEADING_TEXT.match(source)[0]  # type: ignore[index]
    matches = [(b"", b"", b"", b"", leading), *_MARKUP.findall(source)]
    raw_names, raw_contents, tags, names, texts = zip(*matches, strict=True)
    markup = Markup(
        b"\0".join(tags).lower(), b"\0".join(names).lower().split(b"\0"), list(texts), []
    )
    for index in compress(range(len(matches)), raw_names):
        attributes, _, content = raw_contents[index].partition(b">")
        if (name := raw_names[index].lower()) == b"style":
            markup.sheets.append((attributes.lower(), content.lower()))
        elif name in (b"textarea", b"xmp") and not attributes.strip():
            markup.texts[index] = b" ".join([b"", content, texts[index]])
    return markup


def attributes_of(tag: bytes) -> dict[str, str]:
    """Of two values for one attribute the first counts. The tag's own name is among the keys.

    >>> attributes_of(b"p id=a class='b&#32;c' id=d")
    {'id': 'a', 'class': 'b c', 'p': ''}
    """
    return {
        name: _resolved(value) if "&" in value else value
        for name, quoted in reversed(_ATTRIBUTE.findall(tag.decode(errors="replace")))
        for value in [quoted[1:-1] if quoted[:1] in "\"'" else quoted]
    }


def _resolved(value: str) -> str:
    return unescape(value.encode()).decode().lower()


def unescape(text: bytes) -> bytes:
    return _REFERENCE.sub(_character, text.replace(b"&nbsp;", b" "))


def _character(found: re.Match[bytes]) -> bytes:
    reference = found[0]  # a number may have any number of zeros in front
    return _unescaped(reference if len(reference) < 40 else re.sub(b"0+", b"0", reference, count=1))


@lru_cache(maxsize=1024)
def _unescaped(reference: bytes) -> bytes:
    return html.unescape(reference.decode()).encode()
