"""Which element holds which: the rules of HTML's tree construction that move text in or out of one.

An element is the number of its start tag, so that no object is made for it.
"""

from collections.abc import Collection
from itertools import count

from spamnb.mail.html.tags import Markup

ROOT, BODY = -2, -1  # these two are there with or without their tags, and are stored last
MAX_SEARCH = 100  # open elements that one tag looks through for the one that it closes
MAX_REOPENED = 4  # formatting elements that are carried over one end tag
_MAX_MERGED_BYTES = 2000  # past this, a further <body> adds no attributes to the first

BLOCKS = frozenset(
    b"address article aside blockquote center dd details dialog div dl dt fieldset figcaption "
    b"figure footer form h1 h2 h3 h4 h5 h6 header li main nav ol p pre section summary table "
    b"ul".split()
)
TABLE_PARTS = frozenset(b"caption tbody td tfoot th thead tr".split())
# Only these separate words: "Vi<b>ag</b>ra" is one word to a reader.
_BREAKS = BLOCKS | TABLE_PARTS | {b"body", b"br", b"button", b"hr", b"img", b"input", b"option"}
GAPS = dict.fromkeys([*_BREAKS, *(b"/" + name for name in _BREAKS)], b" ")
_VOID = frozenset(b"area base br col embed hr img input link meta source track wbr".split())
_IGNORED = frozenset([b"", b"head", b"colgroup", b"html", b"body"])
_FORMATTING = frozenset(b"a b big code em font i nobr s small strike strong tt u".split())
_HEADINGS = frozenset(b"h1 h2 h3 h4 h5 h6".split())
_TABLE_FRAME = frozenset(b"table tbody tfoot thead tr".split())  # these hold no text themselves
_SCOPE = frozenset(b"caption marquee object table td template th".split())
_SPECIAL = BLOCKS | TABLE_PARTS | _SCOPE
_END_TAGS = {name: b"/" + name for name in _SPECIAL | _FORMATTING | {b"span"}}  # the usual ones
_SLASH = ord("/")
# Elements that need no end tag: those that a start tag closes, and where the search for them stops.
_CLOSES = {
    b"li": ({b"li"}, _SPECIAL - {b"div", b"p"}),
    **dict.fromkeys([b"dd", b"dt"], ({b"dd", b"dt"}, _SPECIAL - {b"div", b"p"})),
}
# What each part of a table lies directly in.
_HOLDERS = dict.fromkeys(TABLE_PARTS, frozenset([b"table"]))
_HOLDERS |= {b"tr": _TABLE_FRAME - {b"tr"}, b"td": _TABLE_FRAME, b"th": _TABLE_FRAME}


class Tree:
    """
    >>> from spamnb.mail.html.tags import scan
    >>> tree = Tree(scan(b"<p>a<b>b</b>c<p>d"))
    >>> tree.owners, tree.parents[2], tree.parents[4] == BODY
    ({1: 1, 2: 2, 3: 1, 4: 4}, 1, True)
    """

    def __init__(self, markup: Markup) -> None:
        self.names = [*markup.names, b"html", b"body"]
        self.tags = [*markup.tags.split(b"\0"), b"html", b"body"]
        self.parents: list[int | None] = [None] * len(self.names)  # None where there is no element
        self.parents[BODY] = ROOT
        self.owners: dict[int, int] = {}  # of each text that is not blank
        self.holders: list[int] = []  # the innermost open element behind each tag
        self._open = [BODY]
        self._build(markup.names, markup.texts)

    def _build(self, names: list[bytes], texts: list[bytes]) -> None:
        known, parents, owners, stack = self.names, self.parents, self.owners, self._open
        current, add_holder = BODY, self.holders.append
        unclosed: set[bytes] = set()  # names that may be open: no other needs a search
        for index, name, text in zip(count(), names, map(bytes.strip, texts)):
            if name == _END_TAGS.get(known[current]):
                stack.pop()
                if name in (b"/p", b"/a"):
                    unclosed.discard(known[current])
            elif name in TABLE_PARTS:
                if known[current] in _HOLDERS[name] or self._close_cells(name):
                    parents[index] = stack[-1]
                    stack.append(index)
            elif name in _IGNORED:
                if name in (b"html", b"body"):
                    self._add_attributes(ROOT if name == b"html" else BODY, self.tags[index][4:])
            elif name[0] == _SLASH:
                self._end(name[1:])
            else:
                if unclosed or name in _CLOSES:
                    self._close_implied(name, unclosed)
                if name in (b"p", b"a"):
                    unclosed.add(name)
                current = stack[-1]
                parents[index] = self._container() if known[current] in _TABLE_FRAME else current
                if name not in _VOID:
                    stack.append(index)
            current = stack[-1]
            add_holder(current)
            if text:
                owners[index] = self._container() if known[current] in _TABLE_FRAME else current

    def _close_implied(self, name: bytes, unclosed: set[bytes]) -> None:
        if name in BLOCKS and b"p" in unclosed:
            self._close({b"p"}, _SPECIAL)
            unclosed.remove(b"p")
        if name in _CLOSES:
            self._close(*_CLOSES[name])
        elif name == b"a" and name in unclosed:
            self._end_formatting(name)

    def _container(self) -> int:
        """Where text, or an element that is no part of a table, goes: never into its frame."""
        if self.names[self._open[-1]] in _TABLE_FRAME and (place := self._find({b"table"}, ())):
            return self.parents[self._open[place]] or BODY
        return self._open[-1]

    def _add_attributes(self, element: int, attributes: bytes) -> None:
        if len(self.tags[element]) < _MAX_MERGED_BYTES:
            self.tags[element] += attributes

    def _end(self, name: bytes) -> None:
        if name in TABLE_PARTS or name == b"table":
            if place := self._find({name}, {b"table"}):
                del self._open[place:]
        elif name in _FORMATTING:
            self._end_formatting(name)
        elif name not in _IGNORED:
            names = _HEADINGS if name in _HEADINGS else {name}
            self._close(names, _SCOPE if name in _SPECIAL else _SPECIAL)

    def _end_formatting(self, name: bytes) -> None:
        """Blocks that were opened inside it stay open, and move out of it."""
        if place := self._find({name}, _SCOPE):
            inside = self._open[place + 1 :]
            del self._open[place:]
            self._reopen([each for each in inside if self.names[each] in _FORMATTING | _SPECIAL])

    def _close(self, names: Collection[bytes], boundaries: Collection[bytes]) -> None:
        """Formatting that was left open inside goes on after it."""
        if place := self._find(names, boundaries):
            inside = self._open[place + 1 :]
            del self._open[place:]
            self._reopen([each for each in inside if self.names[each] in _FORMATTING])

    def _close_cells(self, name: bytes) -> bool:
        """Make room for a part of a table. Outside a table its tag is ignored."""
        if place := self._find(_HOLDERS[name], ()):
            del self._open[place + 1 :]
        return bool(place)

    def _find(self, names: Collection[bytes], boundaries: Collection[bytes]) -> int:
        """The place among the open elements of the innermost with one of these names, or 0."""
        stack = self._open
        for place in range(len(stack) - 1, max(len(stack) - MAX_SEARCH, 0), -1):
            if (name := self.names[stack[place]]) in names:
                return place
            if name in boundaries:
                break
        return 0

    def _reopen(self, elements: list[int]) -> None:
        for element in elements[-MAX_REOPENED:]:
            self.names.insert(ROOT, self.names[element])
            self.tags.insert(ROOT, self.tags[element])
            self.parents.insert(ROOT, self._open[-1])
            self._open.append(len(self.names) - 3)
