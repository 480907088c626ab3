"""BIF, the Bayesian Interchange Format, as JavaBayes, bnlearn, pgmpy and pyAgrum write it.

    variable rain { type discrete [ 2 ] { yes, no }; }
    probability ( wet | rain ) { (yes) 0.9, 0.1; default 0.2, 0.8; }

A `table` entry lists a whole table, the child's state changing slowest. Comments, properties and
text between blocks are ignored.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import product
from math import prod
from pathlib import Path

import numpy as np

from spamnb.atomic import replacing
from spamnb.errors import InputError
from spamnb.network import limits
from spamnb.network.graph import Array
from spamnb.network.table import Names

# These patterns run in linear time. Groups repeat a bounded number of times instead of
# possessively, because Python 3.11.2 mishandles possessive groups.
_QUOTED_OR_COMMENT = re.compile(
    r'"[^"\\\n]*+(?:\\.[^"\\\n]*+){0,10000}("?)|/(?<!:/)/[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)'
)
_FAMILY = r"[^(){};]*+(?:\([^(){};]*+\)[^(){};]*+){0,100}"  # a name may hold brackets, in pairs
_HEAD = re.compile(
    rf"\b(?:(variable)\s++([^{{}};\n]{{1,200}}+)|probability\s*+\(({_FAMILY})\))\s*+\{{",
    re.IGNORECASE,
)
_ENTRY = re.compile(r"[\s;]*+(?:\}|([^{};]*+(?:\{[^{};]*+\}[^{};]*+){0,10000})(?:;|(?=\})))")
_TYPE = re.compile(r"type\s++discrete\s*+\[\s*+(\d{1,9})\s*+\]\s*+\{([^{}]*+)\}\s*+", re.IGNORECASE)
_PLAIN = re.compile(r"[\w.+<>=-]+(?:/[\w.+<>=-]+)*")


@dataclass(frozen=True)
class ParsedNetwork:
    """The contents of a BIF file. A table has an axis for each parent, then one for the child."""

    states: Mapping[str, Sequence[str]]
    parents: Mapping[str, Sequence[str]]
    tables: Mapping[str, Array]


def parse(text: str) -> ParsedNetwork:
    """Read a network. The errors name the line."""
    _check_size(text)
    return _Parser(text).parse()


def _check_size(text: str) -> None:
    limits.check(len(text), limits.BIF_CHARACTERS, "characters of BIF", "use a smaller network")
    masked = text.count('"') // 2 + text.count("//") + text.count("/*")
    limits.check(masked, limits.BIF_MASKED, "quoted names and comments", "use plainer names")


class _Parser:
    def __init__(self, text: str) -> None:
        self.quoted: dict[str, str] = {}  # {placeholder in `text`: the quoted name}
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.text = _QUOTED_OR_COMMENT.sub(self._mask, text)
        self.at = 0  # offset of the current statement, for errors
        self.states: dict[str, Names] = {}
        self.parents: dict[str, list[str]] = {}
        self.tables: dict[str, Array] = {}
        self.cells = 0

    def _mask(self, match: re.Match[str]) -> str:
        """Replace a comment with blanks, and a quoted name with a placeholder."""
        if not match[1]:
            return match[0] if match[0][0] == '"' else " " + "\n" * match[0].count("\n")
        word = f'"{len(self.quoted)}"'
        self.quoted[word] = match[0]
        return f" {word} "

    def parse(self) -> ParsedNetwork:
        with self._naming_the_line():
            probabilities, end = [], 0
            while head := _HEAD.search(self.text, end):
                self.at = head.start()
                if head[1]:
                    self._variable(self._name(head[2]), head.end())
                    end = self.at
                else:
                    probabilities.append(head)
                    end = head.end()
                blocks = max(len(self.states), len(probabilities))
                limits.check(blocks, limits.VARIABLES, "variables", "use a smaller network")
            variables = Names(self.states, "declared variable")
            for head in probabilities:
                self.at = head.start()
                self._probability(self._family(head[3], variables), head.end())
        if not self.states:
            raise InputError("no `variable NAME { ... }` block was found: is this a BIF file?")
        if lacking := next((name for name in self.states if name not in self.tables), None):
            raise InputError(f"{lacking} has no table: add `probability ( {lacking} ) {{ ... }}`")
        states = {name: own.names for name, own in self.states.items()}
        return ParsedNetwork(states, self.parents, self.tables)

    @contextmanager
    def _naming_the_line(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            line = self.text.count("\n", 0, self.at) + 1
            raise type(error)(f"line {line}: {error}") from None

    def _entries(self, start: int) -> Iterator[str]:
        """The statements of a block, other than its properties."""
        while entry := _ENTRY.match(self.text, start):
            start = entry.end()
            if entry[1] is None:
                self.at = start
                return
            self.at = entry.start(1)
            if entry[1] and entry[1][:8].lower() != "property":
                yield entry[1]
        raise InputError("this block is not closed: a `;` or a `}` is missing")

    def _name(self, word: str) -> str:
        word = word.strip()
        if word not in self.quoted:
            return word
        try:
            return json.loads(self.quoted[word], strict=False)
        except ValueError:
            return self.quoted[word][1:-1]

    def _names(self, text: str, expected: int) -> list[str]:
        """Split at commas, so that names may contain spaces, or failing that at spaces."""
        words = text.split(",", expected)
        if len(words) != expected or not words[-1].strip():
            words = text.replace(",", " ").split(maxsplit=expected)
        if len(words) != expected:
            raise InputError(f"expected {expected} states in {text.strip()[:60]!r}")
        return [self._name(word) for word in words]

    def _variable(self, name: str, start: int) -> None:
        if name in self.states:
            raise InputError(f"{name} is declared twice")
        for entry in self._entries(start):
            declared = _TYPE.fullmatch(entry)
            if not declared or name in self.states or not int(declared[1]):
                raise InputError(f"{name} needs one `type discrete [ 2 ] {{ yes, no }};`")
            limits.check(int(declared[1]), limits.STATES, f"states of {name}", "merge some")
            self.states[name] = Names(
                self._names(declared[2], int(declared[1])), f"state of {name}"
            )
        if name not in self.states:
            raise InputError(f"{name} has no states: add `type discrete [ 2 ] {{ yes, no }};`")

    def _family(self, text: str, variables: Names) -> list[str]:
        """The child, then its parents."""
        family = []
        for part in re.finditer(r"[^|,\s][^|,]*", text):
            spaced = variables.find(self._name(part[0])) is not None
            for word in [part[0]] if spaced else part[0].split(maxsplit=limits.PARENTS + 2):
                family.append(variables.names[variables.number(self._name(word))])
                limits.check(
                    len(family) - 1, limits.PARENTS, f"parents of {family[0]}", "drop some"
                )
        if not family:
            raise InputError("`probability ( )` names no variable")
        return family

    def _probability(self, family: list[str], start: int) -> None:
        child, *parents = family
        if child in self.tables:
            raise InputError(f"{child} has two probability blocks")
        axes = [self.states[parent] for parent in parents]
        shape, size = [len(axis.names) for axis in axes], len(self.states[child].names)
        self.cells += prod(shape) * size
        limits.check(
            self.cells, limits.PROBABILITIES, "probabilities", "use fewer parents or states"
        )

        rows: dict[int, list[float]] = {}
        whole: dict[str, list[float]] = {}  # the `table` and the `default`
        # A state may hold brackets, as in `(high(10+)) 0.2, 0.8;`.
        has_brackets = any(")" in state for axis in axes for state in axis.names)
        cut = str.rpartition if has_brackets else str.partition
        for entry in self._entries(start):
            if entry[0] == "(" and parents:
                label, _, numbers = cut(entry[1:], ")")
                row = 0
                for axis, state in zip(axes, self._names(label, len(axes)), strict=True):
                    row = row * len(axis.names) + axis.number(state)
                if row in rows:
                    raise InputError(f"{child} has this row twice")
                rows[row] = _numbers(numbers, size)
                continue
            keyword = next((k for k in ("table", "default") if entry[: len(k)].lower() == k), None)
            if keyword is None or keyword in whole:
                raise InputError(f"expected one `table`, one `default` or a row for {child}")
            count = size * (prod(shape) if keyword == "table" else 1)
            whole[keyword] = _numbers(entry[len(keyword) :], count)

        table = np.full((prod(shape), size), np.nan)
        if whole:
            table[:] = np.reshape(whole.get("table") or whole["default"], (size, -1)).T
        elif len(rows) < len(table):
            labels = product(*(axis.names for axis in axes))
            absent = next(label for row, label in enumerate(labels) if row not in rows)
            raise InputError(f"{child} has no probabilities for ({', '.join(absent)})")
        table[list(rows)] = np.reshape(list(rows.values()), (-1, size))
        self.parents[child], self.tables[child] = parents, table.reshape(*shape, size)


def _numbers(text: str, expected: int) -> list[float]:
    words = text.replace(",", " ").split(maxsplit=expected)
    try:
        if len(words) == expected:
            return list(map(float, words))
    except ValueError:
        pass
    raise InputError(
        f"expected {expected} numbers such as 0.25 and then `;`, but found {text.strip()[:60]!r}"
    )


def render(network: ParsedNetwork) -> str:
    """The text of a network, with probabilities at full precision."""
    states = {name: [_quote(state) for state in own] for name, own in network.states.items()}
    lines = ["network unknown {", "}"]
    for name, own in states.items():
        kind = f"  type discrete [ {len(own)} ] {{ {', '.join(own)} }};"
        lines += [f"variable {_quote(name)} {{", kind, "}"]
    for name, own in states.items():
        parents = network.parents[name]
        given = f" | {', '.join(map(_quote, parents))}" if parents else ""
        lines.append(f"probability ( {_quote(name)}{given} ) {{")
        rows = network.tables[name].reshape(-1, len(own)).tolist()
        for label, row in zip(product(*(states[parent] for parent in parents)), rows, strict=True):
            start = f"({', '.join(label)})" if parents else "table"
            lines.append(f"  {start} {', '.join(map(repr, row))};")
        lines.append("}")
    text = "\n".join(lines) + "\n"
    _check_size(text)  # never write what `parse` would refuse
    return text


def save(text: str, path: Path) -> None:
    """Replace the file atomically, keeping its permissions and any symbolic link to it."""
    if path.exists() and not path.is_file():  # such as /dev/stdout
        path.write_text(text, encoding="utf-8")
        return
    try:
        with replacing(path.resolve(), path.stat().st_mode if path.exists() else 0o666) as file:
            file.write(text.encode())
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None


def _quote(name: str) -> str:
    plain = _PLAIN.fullmatch(name) and len(name) <= 100
    return name if plain else json.dumps(name, ensure_ascii=not name.isprintable())
