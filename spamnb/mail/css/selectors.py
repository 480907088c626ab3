"""Parsing CSS selectors. One that waits for the reader, such as :hover, never matches."""

import re
from typing import NamedTuple

from spamnb.mail.css.syntax import escaped, split_outside_brackets
from spamnb.memo import Memo

MAX_SELECTOR_LENGTH = 600
MAX_NESTING = 4

_NAME = r"[^\x00-,./:-@\[-^`{-\x7f]++"  # [\w-] and all but ASCII, in a form that compiles quickly
_SIMPLE = re.compile(
    rf"""(?P<type>{_NAME}|\*) | \.(?P<class>{_NAME}) | \#(?P<id>{_NAME})
        | \[\s*+ (?P<attribute>{_NAME}) \s*+
            (?: (?P<operator>[~|^$*]?=) \s*+ (?P<value>"[^"]*+"|'[^']*+'|{_NAME}) [\sis]*+ )? \]
        | :(?P<pseudo>{_NAME}) | \s*+(?P<combinator>[>+~])\s*+ | (?P<space>\s++)""",
    re.VERBOSE | re.ASCII,
)
_FORMULA = r"(?:([+-]?[0-9]{0,9})n)?([+-]?[0-9]{1,9})?"
_POSITION = r"(nth-last|nth|first|last|only)-(child|of-type)"
_ID, _CLASS, _TYPE = 1 << 20, 1 << 10, 1  # what each adds to the specificity


class Attribute(NamedTuple):
    name: str
    operator: str  # nothing if the attribute only has to be there
    value: str

    def holds(self, attributes: dict[str, str]) -> bool:
        if (actual := attributes.get(self.name)) is None or not self.operator:
            return actual is not None
        if self.operator == "~=":
            return self.value in map(escaped, actual.split())
        actual, value = escaped(actual), self.value
        if self.operator in ("=", "|="):
            return actual == value or (self.operator == "|=" and actual.startswith(value + "-"))
        test = {"^=": actual.startswith, "$=": actual.endswith, "*=": actual.__contains__}
        return bool(value) and test[self.operator](value)


class Position(NamedTuple):
    """The element is number `step * n + first` among its siblings, for some n from 0."""

    step: int
    first: int
    from_end: bool
    of_type: bool

    def holds(self, number: int) -> bool:
        if not self.step:
            return number == self.first
        n, rest = divmod(number - self.first, self.step)
        return n >= 0 and not rest


class Selector:
    """A compound selector, such as `p.note`, with a link to the one on its left."""

    __slots__ = ("attributes", "combinator", "keys", "left", "lists", "positions", "specificity")

    def __init__(self, left: "Selector | None" = None, combinator: str = "") -> None:
        self.left, self.combinator = left, combinator
        self.keys: set[str] = set()  # "p", ".note" and "#top"
        self.attributes: list[Attribute] = []
        self.positions: list[Position] = []
        self.lists: list[tuple[bool, list[Selector]]] = []  # True for :is(), False for :not()
        self.specificity: int = left.specificity if left else 0


def _parse(text: str, depth: int = 0) -> Selector | None:
    text = text.strip()
    if not text or len(text) > MAX_SELECTOR_LENGTH or depth > MAX_NESTING:
        return None
    selector, at = Selector(), 0
    while at < len(text):
        if not (found := _SIMPLE.match(text, at)):
            return None
        at = found.end()
        if found["combinator"] or found["space"]:
            if not found.start() or at == len(text):
                return None
            selector = Selector(selector, found["combinator"] or " ")
        elif found["attribute"]:
            value = found["value"] or ""
            value = escaped(value[1:-1] if value.startswith(('"', "'")) else value)
            selector.attributes.append(
                Attribute(found["attribute"], found["operator"] or "", value)
            )
            selector.specificity += _CLASS
        elif found["pseudo"]:
            argument = _argument(text, at)
            at += len(argument)
            if not _add_pseudo_class(selector, found["pseudo"], argument[1:-1], depth):
                return None
        elif found[0] != "*":
            selector.keys.add(found[0])
            selector.specificity += _ID if found["id"] else _CLASS if found["class"] else _TYPE
    return selector


def _argument(text: str, start: int) -> str:
    """The brackets that open here, with all that is in them; or nothing."""
    depth = 0
    for at in range(start, len(text)):
        depth += (text[at] == "(") - (text[at] == ")")
        if not depth:
            return text[start : at + 1] if at > start else ""
    return ""


def _add_pseudo_class(selector: Selector, name: str, argument: str, depth: int) -> bool:
    """False if it is one that never matches."""
    if name in ("is", "where", "not"):
        parsed = (_parse(each, depth + 1) for each in split_outside_brackets(argument, ","))
        options = [each for each in parsed if each]
        selector.lists.append((name != "not", options))
        if name != "where":
            selector.specificity += max((each.specificity for each in options), default=0)
        return True
    selector.specificity += _CLASS
    if name == "root":
        selector.keys.add("html")
    elif name in ("link", "any-link"):
        selector.keys.add("a")
    elif name == "checked":
        selector.attributes.append(Attribute("checked", "", ""))
    elif position := re.fullmatch(_POSITION, name):
        formula = {"odd": "2n+1", "even": "2n", "": "1"}.get(argument.strip(), argument)
        if not (found := re.fullmatch(_FORMULA, "".join(formula.split()))):
            return False
        step = "0" if found[1] is None else found[1] if found[1].strip("+-") else found[1] + "1"
        ends = [False, True] if position[1] == "only" else ["last" in position[1]]
        selector.positions += [
            Position(int(step), int(found[2] or 0), end, position[2] == "of-type") for end in ends
        ]
    else:
        return False
    return True


SELECTORS = Memo(_parse, 1 << 19)
