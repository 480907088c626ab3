"""CSS syntax: a style sheet to its rules, and a block to its declarations. All is in lower case.

tinycss2 reads every escape, and every string, comment or bracket that could hide a delimiter. It
takes longer over one sheet than the rest of the filter over a message, so CSS that has none of
those is split as it stands.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

MAX_NESTING = 8  # of brackets and blocks. What lies deeper is ignored
MAX_QUERY_LENGTH = 1000  # a longer one is cut

_INERT = r"""[^"'(){}\[\]\\*\n\r\f]"""
_BALANCED = rf"{_INERT}++|\*|\({_INERT}*+\)"  # a lone bracket in a string would be miscounted
_QUOTED = rf"""\"(?:{_BALANCED}|')*+"|'(?:{_BALANCED}|")*+'"""
_SQUARE = rf"\[(?:{_INERT}++|{_QUOTED}|(?<!/)\*=)*+\]"
_FLAT = rf"(?:{_INERT}++|{_QUOTED}|{_SQUARE})"
_ROUND = rf"\((?:{_FLAT}|\((?:{_INERT}++|\({_INERT}*+\))*+\))*+\)"
_STRING = r"""\"(?:[^"\\\n\r\f]++|\\[^\r])*+"|'(?:[^'\\\n\r\f]++|\\[^\r])*+'"""
_URL = rf"""\((?<=url\()(?:(?:{_STRING})\)|(?=[^"'()]*+["'(]))"""  # quoted, or else not well formed
_COMMENT = r"/\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?"
# What might hide a delimiter: whole if it is plain, and else only its first character.
_SPECIAL = re.compile(rf"""{_COMMENT}|{_STRING}|{_URL}|{_ROUND}|{_SQUARE}|"|'|\(|\)|\[|\]|\\""")
# Characters that are part of a name or a string, and no syntax, are moved to a private use area.
_ESCAPES = {code: 0xE000 + code for code in range(128) if not re.match(r"[\w-]", chr(code))}
_SEMICOLON = ";".translate(_ESCAPES)


class Rule(NamedTuple):
    selectors: str
    block: str  # its declarations
    conditions: tuple[str, ...]  # the media queries around it, and "@supports" or "@layer"


def escaped(name: str) -> str:
    """A class, an id or an attribute's value, as it stands in simplified CSS."""
    return name.translate(_ESCAPES)


def simplified(css: str) -> str:
    """The same CSS without comments or escapes, and with no `{`, `}` or `;` but its delimiters.

    >>> simplified("dis\\\\70 lay/* ; */:none")
    'display :none'
    """
    try:
        return _SPECIAL.sub(_simplified_piece, css)
    except ValueError:
        return tokenized(css)


def _simplified_piece(found: re.Match[str]) -> str:
    if len(piece := found[0]) == 1:
        raise ValueError("not plain CSS")
    if piece[0] in "\"'":  # only in a selector's brackets does it matter what a string says
        return '""'
    if piece[1] in "\"'" and found.string.endswith("url", 0, found.start()):
        return "()"
    return " " if piece[0] == "/" else piece.replace(";", _SEMICOLON)


def tokenized(css: str) -> str:
    """What `simplified` does, for any CSS at all."""
    from tinycss2 import parse_component_value_list

    # tinycss2 calls int() on digits, which refuses a few thousand of them.
    tokens = parse_component_value_list(re.sub(r"(?<=[0-9]{30})[0-9]++", "", css))
    return _serialized(tokens, 0, False).lower()


def _serialized(tokens: list[Any], depth: int, in_brackets: bool) -> str:
    pieces = []
    for token in tokens if depth < MAX_NESTING else ():
        match token.type:
            case "ident":
                piece = escaped(token.value)
            case "hash" | "at-keyword":
                piece = ("#" if token.type == "hash" else "@") + escaped(token.value)
            case "dimension":
                piece = token.representation + escaped(token.unit)
            case "string":
                piece = f'"{escaped(token.value)}"'
            case "url":
                piece = "url()"
            case "function":
                piece = f"{escaped(token.name)}({_serialized(token.arguments, depth + 1, True)})"
            case "{} block" if not in_brackets:
                piece = f"{{{_serialized(token.content, depth + 1, False)}}}"
            case "() block" | "[] block":
                piece = token.type[0] + _serialized(token.content, depth + 1, True) + token.type[1]
            case "comment":
                piece = " "
            case "error" if token.kind == "}" and not depth:
                piece = "}"
            case "error" | "{} block":
                piece = "?"  # valid nowhere
            case _:
                piece = _SEMICOLON if in_brackets and token == ";" else token.serialize()
        pieces.append(piece)
    return "".join(pieces)


def rules_of(sheet: str) -> Iterator[Rule]:
    """The style rules of simplified CSS, in order.

    >>> [*rules_of("a{top:0} @media print{b{top:1px}} @font-face{top:2px}")]
    [Rule(selectors='a', block='top:0', conditions=()), \
Rule(selectors='b', block='top:1px', conditions=(' print',))]
    """
    # For each open block, its selectors and its conditions; or None if it styles nothing.
    blocks: list[tuple[str, tuple[str, ...]] | None] = [("", ())]
    is_invalid = False  # a stray "}" or ";" invalidates the next selector
    for piece in sheet.replace("<!--", " ").replace("-->", " ").split("}"):
        *heads, declarations = piece.split("{")
        for head in heads:
            before, semicolon, prelude = head.rpartition(";")
            if (outer := blocks[-1]) and outer[0]:
                if before:
                    yield Rule(outer[0], before, outer[1])
            elif semicolon and not before.rpartition(";")[2].lstrip().startswith("@"):
                is_invalid = True
            is_read = outer and len(blocks) < MAX_NESTING and not is_invalid
            blocks.append(_entered(*outer, prelude.strip()) if outer and is_read else None)
            is_invalid = False
        if len(blocks) == 1:
            is_invalid = True
        elif (block := blocks.pop()) and block[0]:
            yield Rule(block[0], declarations, block[1])


def _entered(
    selectors: str, conditions: tuple[str, ...], prelude: str
) -> tuple[str, tuple[str, ...]] | None:
    if "?" in prelude and "?" in re.sub(r"\[[^\]]*+", "", prelude):  # one error voids a whole list
        return None
    if prelude.startswith("@media"):
        return selectors, (*conditions, prelude[6:MAX_QUERY_LENGTH])
    if prelude.startswith("@"):
        applies = re.match(r"@(?:layer|supports(?!\s*+not))\b", prelude)
        return (selectors, (*conditions, applies[0])) if applies else None
    if selectors:  # a nested rule
        nested = prelude if "&" in prelude else "& " + prelude
        return nested.replace("&", f":is({selectors[:500]})", 1), conditions
    return prelude, conditions


def split_outside_brackets(text: str, separator: str | None = None) -> list[str]:
    """Split at a separator, or at white space.

    >>> split_outside_brackets("rgb(0, 0, 0) no-repeat")
    ['rgb(0, 0, 0)', 'no-repeat']
    """
    pieces = text.split(separator)
    if "(" not in text and "[" not in text:
        return pieces
    groups: list[list[str]] = []
    depth = 0
    for piece in pieces:
        if depth <= 0:
            groups.append([])
        groups[-1].append(piece)
        depth += piece.count("(") + piece.count("[") - piece.count(")") - piece.count("]")
    return [(separator or " ").join(group) for group in groups]
