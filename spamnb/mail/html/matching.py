"""Matching selectors against the elements of a tree, within a budget of steps."""

from collections import defaultdict

from spamnb.mail.css.selectors import Selector
from spamnb.mail.css.sheets import OverBudgetError
from spamnb.mail.html.elements import ELEMENTS
from spamnb.mail.html.tags import unescape
from spamnb.mail.html.tree import Tree


class Matcher:
    def __init__(self, tree: Tree, tags: bytes, steps: int) -> None:
        self._tree, self._steps_left = tree, steps
        self._tags = tags if b"&#" not in tags else unescape(tags).lower()
        self._words = {"html": True, "body": True}
        self._within: dict[Selector, dict[int | None, bool]] = {}
        self._places: dict[bool, dict[int, tuple[list[int], int]]] = {}

    def spend(self, steps: int) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            raise OverBudgetError

    def may_match(self, selector: Selector | None) -> bool:
        """False if a name in it is nowhere in the page. Most rules are for other mail readers."""
        while selector:
            for name in (*selector.keys, *[each.name for each in selector.attributes]):
                if not self._has_word(name.lstrip(".#")):
                    return False
            selector = selector.left
        return True

    def _has_word(self, word: str) -> bool:
        if word not in self._words:
            self.spend(len(self._tags) // 2000)
            self._words[word] = not word.isascii() or word.encode() in self._tags
        return self._words[word]

    def matches(self, selector: Selector, number: int) -> bool:
        self.spend(1)
        element = ELEMENTS[self._tree.tags[number]]
        if not selector.keys <= element.keys:
            return False
        for attribute in selector.attributes:
            self.spend(1 + len(element.attributes.get(attribute.name, "")) // 20)
            if not attribute.holds(element.attributes):
                return False
        for position in selector.positions:
            self.spend(1)
            siblings, place = self._place(number, position.of_type)
            if not position.holds(len(siblings) - place if position.from_end else place + 1):
                return False
        for wanted, options in selector.lists:
            if any(self.matches(each, number) for each in options) != wanted:
                return False
        if not (left := selector.left):
            return True
        if selector.combinator in "+~":
            siblings, place = self._place(number, False)
            earlier = range(place)[::-1][: 1 if selector.combinator == "+" else None]
            return any(self.matches(left, siblings[index]) for index in earlier)
        if (parent := self._tree.parents[number]) is None:
            return False
        return (self.matches if selector.combinator == ">" else self._is_within)(left, parent)

    def _is_within(self, selector: Selector, number: int | None) -> bool:
        """Whether the element or an ancestor matches. Each is tested once for each selector."""
        known, path = self._within.setdefault(selector, {None: False}), []
        while number not in known:
            assert number is not None
            if self.matches(selector, number):
                known[number] = True
            else:
                path.append(number)
                number = self._tree.parents[number]
        known.update(dict.fromkeys(path, known[number]))
        return known[number]

    def _place(self, number: int, of_type: bool) -> tuple[list[int], int]:
        """An element's siblings with itself, and its place among them."""
        if of_type not in self._places:
            places = self._places[of_type] = {}
            groups: dict[object, list[int]] = defaultdict(list)
            for each, parent in enumerate(self._tree.parents[:-2]):
                if parent is not None:
                    group = groups[parent, of_type and self._tree.names[each]]
                    places[each] = group, len(group)
                    group.append(each)
        return self._places[of_type].get(number) or ([number], 0)
