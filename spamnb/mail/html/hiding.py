"""Which texts of an HTML part a reader cannot see.

A text is hidden only if it is so on a desktop, on a phone, in dark mode and in a basic mail reader:
a responsive layout has parts for each. Only elements that hold text are styled.
"""

import zlib
from bisect import bisect
from collections.abc import Iterator
from itertools import accumulate, pairwise, takewhile
from operator import itemgetter
from typing import Any, NamedTuple

from spamnb.mail.css.properties import EMPTY, Block, cascaded
from spamnb.mail.css.selectors import SELECTORS, Selector
from spamnb.mail.css.sheets import ANY, SHEETS, Sheet
from spamnb.mail.css.styles import GONE, PAGE, as_root, computed
from spamnb.mail.css.syntax import simplified
from spamnb.mail.css.values import Screen, matches
from spamnb.mail.html.elements import BLOCKS_BY_CSS, ELEMENTS
from spamnb.mail.html.matching import Matcher
from spamnb.mail.html.tags import Markup, attributes_of
from spamnb.mail.html.tree import BODY, GAPS, ROOT, Tree

DESKTOP, PHONE, DARK = Screen(1000), Screen(375), Screen(1000, is_dark=True)
BASIC = Screen(1000, is_basic=True)
# A page with more texts is styled whole only if one of a sample is hidden, which takes a fifth off
# the time for newsletters. A hidden block is always found if it is a quarter of the text.
MAX_UNSAMPLED, SAMPLES = 12, 4
# Steps of styling that a page may take. Of 3,000 real ones, none took a third of its allowance.
MIN_STEPS, STEPS_PER_TAG = 50_000, 10


class _Rule(NamedTuple):
    rank: tuple[int, int]  # the later in this order wins
    selector: Selector | None  # None if the tag alone shows that it matches
    block: Block


class Hidden(NamedTuple):
    texts: list[int]  # their numbers, in order
    joins: list[tuple[int, int]]  # visible texts that touch, since all that parts them is hidden


def find_hidden(markup: Markup) -> Hidden:
    """Raises `OverBudgetError`."""
    tree, css = Tree(markup), " ".join(map(_css_of, markup.sheets))
    sheet = SHEETS[css]
    matcher = Matcher(tree, markup.tags, MIN_STEPS + STEPS_PER_TAG * len(tree.tags))
    cascade = _Cascade(tree, sheet, matcher, DESKTOP)
    numbers = [*tree.owners]
    if len(numbers) > MAX_UNSAMPLED:
        leading = [*takewhile(cascade.is_hidden, numbers)]  # such as a preheader
        if not any(map(cascade.is_hidden, _sample(markup, numbers[len(leading) :]))):
            numbers = leading
    numbers = [*filter(cascade.is_hidden, numbers)]
    others = [_Cascade(tree, sheet, matcher, screen) for screen in _other_screens(css)]
    for other in others:
        numbers = [*filter(other.is_hidden, numbers)]
    hidden, texts = set(numbers), markup.texts
    joins = [
        (left, right)
        for left, right in pairwise([each for each in tree.owners if each not in hidden])
        if not (texts[left][-1:].isspace() or texts[right][:1].isspace())
        and cascade.hides_gap(texts, left, right)
        and all(other.hides_gap(texts, left, right) for other in others)
    ]
    return Hidden(numbers, joins)


def _other_screens(css: str) -> Iterator[Screen]:
    """Those on which a page may look different than on the desktop."""
    if "@media" in css:
        yield PHONE
        if "prefers-color-scheme" in css:
            yield DARK
    if "@supports" in css or "@layer" in css:
        yield BASIC


def _sample(markup: Markup, numbers: list[int]) -> Iterator[int]:
    """Texts at even distances in bytes, and one beside the first, as hidden letters are short.

    Where they start depends on the page, so that no layout always falls between them.
    """
    ends = [*accumulate(len(markup.texts[each].strip()) for each in numbers)]
    offset = zlib.crc32(markup.tags) / 2**32
    for step in range(SAMPLES if numbers else 0):
        place = bisect(ends, (step + offset) / SAMPLES * ends[-1])
        yield numbers[place]
        if not step:
            yield numbers[place - 1]


class _Cascade:
    """The styles of one page on one screen."""

    def __init__(self, tree: Tree, sheet: Sheet, matcher: Matcher, screen: Screen) -> None:
        self._tree, self._sheet, self._matcher, self._screen = tree, sheet, matcher, screen
        self._by_key: dict[str, list[_Rule]] = {}
        self._by_tag: dict[bytes, list[_Rule]] = {}
        self._settled: dict[bytes, tuple[Block, str]] = {}  # tags whose place does not matter
        self._styles = {ROOT: as_root(computed(PAGE, *self._declared(ROOT)))}

    def is_hidden(self, text: int) -> bool:
        styles, parents, tags = self._styles, self._tree.parents, self._tree.tags
        number: Any = self._tree.owners[text]
        path = []
        while number not in styles:
            path.append(number)
            number = parents[number]
        style = styles[number]
        for number in reversed(path):
            if style is not GONE:
                block, display = self._settled.get(tags[number]) or self._declared(number)
                if block is not EMPTY:
                    style = computed(style, block, display)
            styles[number] = style
        return style.is_hidden

    def hides_gap(self, texts: list[bytes], left: int, right: int) -> bool:
        """Whether breaks or spaces lie between two visible texts, and none of them takes room.

        Their ancestors are displayed, so only the elements that start between them are styled.
        """
        tree, has_gap = self._tree, False
        removed: set[int | None] = set()  # by `display: none`
        base = BODY  # what the outermost of those lies in
        for number in range(left + 1, right + 1):
            before, after = tree.holders[number - 1], tree.holders[number]
            parent, size = tree.parents[number], None
            if parent in removed:
                removed.add(number)
            elif parent == before:  # it starts an element, and closes none
                block, _ = self._settled.get(tree.tags[number]) or self._declared(number)
                if block.get("display") == "none":
                    removed.add(number)
                    base = parent
                size = block.get("font-size")
            if tree.names[number] in GAPS:
                ends_removed = before in removed and after == base and parent is None
                if not (number in removed or after in removed or ends_removed):
                    return False
                has_gap = True
            if texts[number].isspace():
                if not (after in removed or (after == number and size == 0)):
                    return False
                has_gap = True
        return has_gap

    def _declared(self, number: int) -> tuple[Block, str]:
        """All the declarations that apply to an element, and its `display` by default."""
        element = ELEMENTS[tag := self._tree.tags[number]]
        block, is_settled = element.hints, True
        for _, selector, declarations in self._rules_for_tag(tag) if self._sheet else ():
            self._matcher.spend(1)
            is_settled = is_settled and not selector
            if not selector or self._matcher.matches(selector, number):
                block = cascaded(block, declarations)
        declared = cascaded(block, element.style), element.display
        if is_settled:
            self._settled[tag] = declared
        return declared

    def _rules_for_tag(self, tag: bytes) -> list[_Rule]:
        if (rules := self._by_tag.get(tag)) is None:
            rules = self._by_tag[tag] = []
            for key in (ANY, *ELEMENTS[tag].keys):
                if key in self._sheet:
                    if key not in self._by_key:
                        self._by_key[key] = [*self._rules_for_key(key)]
                    rules += self._by_key[key]
            rules.sort(key=itemgetter(0))
        return rules

    def _rules_for_key(self, key: str) -> Iterator[_Rule]:
        for order, text, declarations, conditions in self._sheet[key]:
            self._matcher.spend(5)
            if conditions and not all(matches(each, self._screen) for each in conditions):
                continue
            if (block := BLOCKS_BY_CSS[declarations]) is EMPTY or not (selector := SELECTORS[text]):
                continue
            if text == key:
                yield _Rule((selector.specificity, order), None, block)
            elif self._matcher.may_match(selector):
                yield _Rule((selector.specificity, order), selector, block)


def _css_of(sheet: tuple[bytes, bytes]) -> str:
    attributes, css = attributes_of(sheet[0]), simplified(sheet[1].decode(errors="replace"))
    if attributes.get("type", "").strip() not in ("", "text/css"):
        return ""
    css += "}" * (css.count("{") - css.count("}"))
    media = simplified(attributes.get("media", "")).strip()
    return f"@media {media}{{{css}}}" if media else css
