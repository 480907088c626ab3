"""Splitting HTML into tags and texts, and reading a tag's attributes."""

import html
import re
from functools import lru_cache
from itertools import compress
from typing import Any, NamedTuple

# The groups are the name and the rest of an element whose content is not markup; or a whole tag
# and its name. Most attributes are matched by the first, simpler loop, which is faster.
_MARKUP = re.compile(
    rb"""<(?: (?=[sStTiInNxX][cCtTiIfFoOeEmM])
              ((?i:script|style|title|iframe|noembed|noframes|textarea|xmp))(?=[\s/>])
              ( [^<]*+ (?><(?!/(?i:\1)[\s/>])[^<]*+)*+ ) [^>]*+>?
            | ( (/?[a-zA-Z][^\s/>]*+) [^>=]*+ (?: ="[^"]*+" [^>=]*+ ){0,1000}+
                (?: =\s*+ (?:"[^"]*+"|'[^']*+'|[^\s>]*+) [^>=]*+ ){0,1000}+ ) >?
            | !--(?: -?> | [^-]*+ (?>-(?!-!?>)[^-]*+)*+ (?:--!?>)? )
            | [!?/][^>]*+>? )""",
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
    # For each tag: the four groups, and the text behind it. `findall` takes half as long again.
    pieces: list[Any] = [None] * 4 + _MARKUP.split(source.replace(b"\0", b""))
    raw_names, raw_contents, texts = pieces[::5], pieces[1::5], pieces[4::5]
    tags, names = (b"\0".join([each or b"" for each in pieces[at::5]]).lower() for at in (2, 3))
    markup = Markup(tags, names.split(b"\0"), texts, [])
    for index in compress(range(len(texts)), raw_names):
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
