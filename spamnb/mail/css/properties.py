"""The CSS properties that bear on whether text is seen, each reduced to what matters for that.

Most become True if they hide and False if not, so that few distinct styles remain to be computed.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

from spamnb.mail.css.syntax import split_outside_brackets
from spamnb.mail.css.values import MAX_VALUE_LENGTH, TRANSPARENT, colour, pixels
from spamnb.memo import Memo

MAX_DECLARATIONS = 200  # of a longer block, only the last are kept
NO_ROOM_PIXELS = 4  # a box of this height or width shows no text
OFF_SCREEN_BEFORE, OFF_SCREEN_AFTER = -500, 2000  # pixels to the left or up; to the right or down

INHERIT, CURRENT_COLOUR = "inherit", "currentcolor"
UNKNOWN_COLOUR = "unknown"  # one that a browser may read and we cannot, which hides nothing
_COLOUR_FUNCTION = re.compile(r"(?:light-dark|color-mix|(?:ok)?l(?:ab|ch))\(|[a-z]++\( ?from ")
_KEYWORDS = {INHERIT, "initial", "unset", "revert", "revert-layer"}
_FONT_SIZES = {"smaller": "83%", "larger": "120%"} | dict.fromkeys(
    "xx-small x-small small medium large x-large xx-large xxx-large".split(), "16px"
)
_DISPLAY = re.compile(
    r"none|inline|contents|block|flex|grid|list-item|flow-root|(?:inline|table|-webkit)\b.*"
)
_SIZE_KEYWORDS = ("auto", "none", "min-content", "max-content", "fit-content")
_BACKGROUND_WORD = re.compile(
    r"none|(?:no-)?repeat.*|top|bottom|left|right|center|scroll|fixed|cover|contain|auto|.*-box"
    r"|text|[-.0-9]{1,5}|[-.0-9]+(?:%|px|r?em)|[^(]*/.*|.*(?:url|gradient|image-set)\(.*|,"
)
_SIDES = ("top", "right", "bottom", "left")

Longhands = dict[str, Any]


class Unresolved(NamedTuple):
    """A declaration with `var()`, which can be read only when its element is known."""

    name: str
    value: str


@dataclass(eq=False, slots=True)
class Block:
    """Declarations. Blocks are shared, and compared by identity, so that caches are quick."""

    normal: Longhands
    important: Longhands
    has_variables: bool = False  # it sets or uses some

    def get(self, name: str) -> Any:
        return self.important.get(name, self.normal.get(name))


@lru_cache(maxsize=4096)
def _block(declarations: tuple[tuple[str, Any, bool], ...]) -> Block:
    block = Block({}, {})
    for name, value, is_important in declarations:
        (block.important if is_important else block.normal)[name] = value
        if name[0] == "-" or type(value) is Unresolved:
            block.has_variables = True
    return block


EMPTY = Block({}, {})


def block_of(css: str) -> Block:
    """The block for a list of simplified declarations."""
    declarations = tuple(chain.from_iterable(map(_DECLARATIONS.__getitem__, css.split(";"))))
    return _block(declarations[-MAX_DECLARATIONS:]) if declarations else EMPTY


@lru_cache(maxsize=4096)
def cascaded(earlier: Block, later: Block) -> Block:
    if earlier is EMPTY or later is EMPTY:
        return later if earlier is EMPTY else earlier
    normal, important = earlier.normal | later.normal, earlier.important | later.important
    if len(normal) + len(important) > MAX_DECLARATIONS:
        return later
    return Block(normal, important, earlier.has_variables or later.has_variables)


def _declaration(text: str) -> tuple[tuple[str, Any, bool], ...]:
    name, _, value = text.partition(":")
    name = name.strip().removeprefix("-webkit-")
    if name not in _READERS and not name.startswith("--"):
        return ()
    value, bang, priority = value.partition("!")
    if bang and priority.strip() != "important":
        return ()
    value = " ".join(value.split())
    if "url(" in value:
        value = re.sub(r"url\([^)]*+\)?", " url() ", value)
    found = longhands(name, value.strip()[:MAX_VALUE_LENGTH])
    return tuple([(key, each, bool(bang)) for key, each in found.items()])


_DECLARATIONS = Memo(_declaration, 1 << 20)


def longhands(name: str, value: str) -> Longhands:
    """What one declaration sets: nothing if it is not valid, and None for an initial value."""
    if name.startswith("--"):
        return {name: value}
    keys, read = _READERS[name]
    if "var(" in value:
        return dict.fromkeys(keys, Unresolved(name, value))
    if value in _KEYWORDS:
        inherits = value != "initial" and keys[0] in ("color", "font-size", "visibility")
        return dict.fromkeys(keys, INHERIT if inherits else None)
    if not value or (result := read(value)) is None:
        return {}
    is_shorthand = type(result) is list
    return dict(zip(keys, result, strict=True)) if is_shorthand else dict.fromkeys(keys, result)


def _colour(value: str) -> Any:
    if value == CURRENT_COLOUR:
        return value
    return colour(value) or (UNKNOWN_COLOUR if _COLOUR_FUNCTION.match(value) else None)


def _image(value: str) -> Any:
    """True for a picture, False for none, and for a gradient of one colour that colour."""
    if found := re.search(r"gradient\((.*)\)", value):
        words = split_outside_brackets(found[1].replace(",", ", "))
        stops = {_colour(word.rstrip(",")) for word in words} - {None}
        return stops.pop() if len(stops) == 1 and "url(" not in value else True
    return "url(" in value or "image-set(" in value


def _background(value: str) -> list[Any] | None:
    words = split_outside_brackets(value)
    colours = [_colour(word) for word in words if not _BACKGROUND_WORD.fullmatch(word)]
    return None if None in colours else [colours[-1] if colours else TRANSPARENT, _image(value)]


def _font_size(value: str) -> float | str | None:
    """Pixels; or the value itself, if it depends on the size of the parent or the root."""
    value = _FONT_SIZES.get(value, value)
    if (size := pixels(value, 16, 16)) is None or (size < 0 and "(" not in value):
        return None
    return size if size == pixels(value, 8, 8) and "rem" not in value else value


def _font(value: str) -> float | str | None:
    for word in split_outside_brackets(value.replace("/", " / "))[:-1]:  # a family must follow
        if not re.fullmatch("[1-9]00", word) and (size := _font_size(word)) is not None:
            return size
    return None


def _factor(value: str) -> float | None:
    number = pixels(value, whole=1)
    return None if number is None else max(number, 0.0)


def _filter(value: str) -> float:
    """The opacity that it amounts to."""
    opacity = 1.0
    for name, argument in re.findall(r"(?<![\w-])(opacity|blur)\(\s*+([^\s)]*+)", value):
        if (number := pixels(argument, whole=1)) is not None:
            opacity *= min(number, 1) if name == "opacity" else number < NO_ROOM_PIXELS
    return opacity


def _transform(value: str) -> float:
    """The scale that it amounts to, which is 0 if it moves its element off the screen."""
    scale = 1.0
    for name, inside in re.findall(r"(?<![\w-])([a-z3]++)\(([^()]*+)\)", value):
        arguments = inside.replace(",", " ").split()
        if name.startswith("scale"):
            scale *= min([abs(pixels(each, whole=1) or 0) for each in arguments[:2]], default=1)
        elif name.startswith("translate"):
            scale *= not any(map(_is_far, arguments))
        elif name in ("rotatex", "rotatey"):
            scale *= inside.strip(" -") not in ("90deg", "270deg")
        elif name == "matrix" and len(arguments) == 6:
            a, b, c, d = (pixels(each) or 0 for each in arguments[:4])
            scale *= abs(a * d - b * c) ** 0.5 * (not any(map(_is_far, arguments[4:])))
    return scale


def _is_far(value: str) -> bool | None:
    if (offset := pixels(value)) is None:
        return False if value == "auto" else None
    return not OFF_SCREEN_BEFORE < offset < OFF_SCREEN_AFTER


def _is_far_before(value: str) -> bool | None:
    return _is_far(value) and (pixels(value) or 0) < 0


def _sides(value: str) -> list[str]:
    """Top, right, bottom and left."""
    words = split_outside_brackets(value)
    return [*words, words[1]] if len(words) == 3 else (words * 4)[:4]


def _margin(value: str) -> list[bool | None]:
    if "-" not in value and not re.search(r"[0-9]{3}", value):
        return [False, False]
    top, _, _, left = _sides(value)
    return [_is_far_before(top), _is_far(left)]


def _is_tiny(value: str) -> bool | None:
    if (size := pixels(value)) is None:
        return False if value in _SIZE_KEYWORDS else None
    return size <= NO_ROOM_PIXELS if size >= 0 else None


def _is_roomy(value: str) -> bool:
    return (pixels(value) or 0) > NO_ROOM_PIXELS


def _padding(value: str) -> list[bool]:
    top, _, bottom, _ = _sides(value)
    return [_is_roomy(top), _is_roomy(bottom)]


def _overflow(value: str) -> bool | None:
    words = {*value.split()}
    is_valid = words <= {"visible", "hidden", "clip", "scroll", "auto"}
    return words != {"visible"} if is_valid else None


def _clips_all(value: str) -> bool:
    """Whether a shape of `clip` or `clip-path` leaves no room."""
    shape, _, inside = value.rpartition(")")[0].partition("(")
    words = inside.replace(",", " ").partition(" at ")[0].partition(" round ")[0].split()
    numbers = [pixels(word, whole=100) for word in words]
    if not numbers or None in numbers:
        return False
    sizes = [number or 0 for number in numbers]
    top, right, bottom, left = [*sizes, sizes[1]] if len(sizes) == 3 else (sizes * 4)[:4]
    if shape == "rect":
        return min(bottom - top, right - left) <= NO_ROOM_PIXELS
    if shape == "inset":
        return max(top + bottom, left + right) >= 99
    if shape == "polygon":
        return len(set(sizes[::2])) == 1 or len(set(sizes[1::2])) <= 1
    return shape in ("circle", "ellipse") and min(sizes) < NO_ROOM_PIXELS


def _one_of(**results: Any) -> Callable[[str], Any]:
    return results.get


_PLAIN_READERS: dict[str, Callable[[str], Any]] = {
    "display": lambda value: value if _DISPLAY.fullmatch(value) else None,
    "visibility": _one_of(visible=False, hidden=True, collapse=True),
    "content-visibility": _one_of(visible=False, auto=False, hidden=True),
    "position": _one_of(
        static="", sticky="", relative="relative", absolute="absolute", fixed="absolute"
    ),
    "float": _one_of(none=False, left=True, right=True),
    "color": lambda value: INHERIT if value == CURRENT_COLOUR else _colour(value),
    "text-fill-color": _colour,
    "background-color": _colour,
    "background-image": _image,
    "background-clip": lambda value: value == "text",
    "text-shadow": lambda value: bool(re.search(r"[1-9][.0-9]*+(?:px|em|pt)", value)),
    "font-size": _font_size,
    "letter-spacing": lambda value: (pixels(value, whole=16) or 0) <= -6,
    "opacity": _factor,
    "filter": _filter,
    "animation": lambda value: value != "none",
    "zoom": lambda value: _factor(value) or 1.0,
    "transform": _transform,
    "scale": lambda value: 1.0 if value == "none" else _transform(f"scale({value})"),
    "translate": lambda value: _transform(f"translate({value})"),
    "margin-top": _is_far_before,
    **dict.fromkeys([*_SIDES, "margin-left", "text-indent"], _is_far),
    **dict.fromkeys(["height", "max-height", "width", "max-width"], _is_tiny),
    **dict.fromkeys(["min-height", "min-width", "padding-top", "padding-bottom"], _is_roomy),
    **dict.fromkeys(["clip", "clip-path"], _clips_all),
    "overflow": _overflow,
}
# For each property, the longhands that it sets and the function that reads its value.
_READERS: dict[str, tuple[tuple[str, ...], Callable[[str], Any]]] = {
    **{name: ((name,), read) for name, read in _PLAIN_READERS.items()},
    "background": (("background-color", "background-image"), _background),
    "font": (("font-size",), _font),
    "margin": (("margin-top", "margin-left"), _margin),
    "padding": (("padding-top", "padding-bottom"), _padding),
    "inset": (_SIDES, lambda value: [*map(_is_far, _sides(value))]),
    "animation-name": (("animation",), _PLAIN_READERS["animation"]),
    "text-stroke": (("text-shadow",), _PLAIN_READERS["text-shadow"]),
    "line-height": (("line-height",), lambda value: pixels(value, 16, 16) == 0),
    # If either axis clips, CSS makes the other clip too.
    **dict.fromkeys(["overflow-x", "overflow-y"], (("overflow",), _overflow)),
}
