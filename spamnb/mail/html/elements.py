"""What a start tag says of its element's style. Layouts repeat their tags, so these are shared."""

import re

from spamnb.mail.css.properties import EMPTY, Block, block_of
from spamnb.mail.css.syntax import escaped, simplified
from spamnb.mail.css.values import attribute_colour
from spamnb.mail.html.tags import attributes_of
from spamnb.mail.html.tree import BLOCKS, TABLE_PARTS
from spamnb.memo import Memo

_LINK_COLOUR = "#0000ee"
_DISPLAYS = dict.fromkeys([b"html", b"body", b"button", b"marquee", *BLOCKS], "block")
_DISPLAYS |= dict.fromkeys(TABLE_PARTS, "table-cell") | {b"table": "table"}
_WITH_BACKGROUND = frozenset("body marquee table tbody td tfoot th thead tr".split())
_DEFAULTS = dict.fromkeys("audio datalist desc metadata rp template video".split(), "display:none")
_DEFAULTS |= dict.fromkeys(["small", "sub", "sup"], "font-size:smaller")
_DEFAULTS |= {"summary": "visibility:visible", "mark": "color:#000;background:#ff0"}
_DEFAULTS |= {"button": "font-size:13px;color:#000;background:#eee"}
# So it is in a page without a doctype, and a mail reader may drop or replace the doctype.
_DEFAULTS |= {"table": "font-size:medium;line-height:normal"}
_WHEN_CLOSED = {"dialog": "display:none", "details": "visibility:hidden"}
_NAME = re.compile(rb"\s*+([^\s/]*+)")


class Element:
    __slots__ = ("attributes", "display", "hints", "keys", "style")

    def __init__(self, tag: bytes) -> None:
        found = _NAME.match(tag)
        assert found
        name = found[1].decode(errors="replace")
        self.attributes = attributes = attributes_of(tag[found.end() :])
        self.display = _DISPLAYS.get(found[1], "inline")
        self.keys = {name}  # for selectors
        if "class" in attributes:
            self.keys.update(["." + escaped(each) for each in attributes["class"].split()])
        if "id" in attributes:
            self.keys.add("#" + escaped(attributes["id"]))
        # In the cascade, the hints come before the style sheets, and `style` after them.
        self.hints = BLOCKS_BY_CSS[_hints(name, attributes)]
        self.style = BLOCKS_BY_CSS[attributes["style"]] if "style" in attributes else EMPTY


def _hints(name: str, attributes: dict[str, str]) -> str:
    """The style that an element has by default, and by its attributes other than `style`."""
    css = _DEFAULTS.get(name, "") if "open" in attributes else _closed(name)
    if "hidden" in attributes or "popover" in attributes:
        css += ";display:none"
    if (name == "input" and attributes.get("type") == "hidden") or (
        name == "img" and attributes.get("width") == "0"
    ):
        css += ";display:none"
    elif name == "a" and "href" in attributes:
        css += ";color:" + _LINK_COLOUR
    elif name == "font":
        css += ";font-size:medium" if "size" in attributes else ""
        css += ";color:" + attribute_colour(attributes.get("color", "").strip())
    elif name in _WITH_BACKGROUND:
        if "bgcolor" in attributes:
            css += ";background-color:" + attribute_colour(attributes["bgcolor"].strip())
        if attributes.get("background"):
            css += ";background-image:url()"
        if name == "body":
            css += ";color:" + attribute_colour(attributes.get("text", "").strip())
    return css


def _closed(name: str) -> str:
    return _DEFAULTS.get(name) or _WHEN_CLOSED.get(name, "")


ELEMENTS = Memo(Element, 2 << 20)
BLOCKS_BY_CSS: Memo[str, Block] = Memo(lambda css: block_of(simplified(css)), 1 << 20)
