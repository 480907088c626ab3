"""Style sheets, indexed so that an element is tested only against rules that might match it."""

import re
from collections import defaultdict
from typing import NamedTuple

from spamnb.mail.css.syntax import rules_of, split_outside_brackets
from spamnb.memo import Memo

ANY = "*"
MAX_SELECTORS = 20_000

_NOT_KEYS = re.compile(r"\[[^\[\]]*+\]|::?[\w-]++(?:\([^()]*+\))?")


class OverBudgetError(Exception):
    """The page would take too long to style."""


class Entry(NamedTuple):
    """One selector of a rule. Most match nothing, so it and its declarations are parsed later."""

    order: int
    selector: str
    block: str
    conditions: tuple[str, ...]  # as in `Rule`


Sheet = dict[str, list[Entry]]  # by a type, ".class" or "#id" that the element must have, or ANY


def _sheet(css: str) -> Sheet:
    sheet, count = defaultdict(list), 0
    for order, (selectors, block, conditions) in enumerate(rules_of(css)):
        count += 1 + selectors.count(",") + len(selectors) // 100
        if count > MAX_SELECTORS:
            raise OverBudgetError
        for selector in map(str.strip, split_outside_brackets(selectors, ",")):
            sheet[_KEYS[selector]].append(Entry(order, selector, block, conditions))
    return dict(sheet)


def _key(selector: str) -> str:
    """
    >>> _key("div > p.note:hover"), _key("p [hidden]"), _key("p :is(b, :not(i))")
    ('.note', '*', '*')
    """
    bare = _NOT_KEYS.sub("*", selector).strip()
    last = re.split(r"[\s>+~]", bare)[-1]
    keys = re.findall(r"[.#]?[^.#*]++", last)
    return keys[-1] if keys and "(" not in bare else ANY


_KEYS = Memo(_key, 1 << 19)
SHEETS = Memo(_sheet, 1 << 19)
