"""CSS values: lengths, colours and media queries. A value that is not valid gives None."""

import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

from spamnb.mail.css.syntax import split_outside_brackets

FONT_PIXELS = 16.0  # the default size of text
PAGE_PIXELS = 800.0  # what 100% is taken for
MAX_VALUE_LENGTH = 300  # a longer one is cut, which bounds the work on each

_NUMBER = r"[+-]?(?:[0-9]*+\.[0-9]++|[0-9]++)(?:e[+-]?[0-9]++)?"
_LENGTH = re.compile(rf"({_NUMBER})([a-z%]*+)")
_UNITS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 37.8, "mm": 3.78, "q": 0.945}
_UNITS |= {"rem": FONT_PIXELS} | dict.fromkeys(["vw", "vh", "vmin", "vmax"], PAGE_PIXELS / 100)
_FONT_UNITS = {"em": 1, "lh": 1.2, "ex": 0.5, "ch": 0.5}
_GREY_CHROMA = 5  # in CIELAB, where vivid colours reach 100
_HEX = re.compile(r"#?([0-9a-f]{3}|[0-9a-f]{6})")  # mail readers take these without the "#" too


class Colour(NamedTuple):
    """sRGB, with each channel from 0 to 1."""

    red: float
    green: float
    blue: float
    alpha: float = 1.0

    def over(self, other: "Colour") -> "Colour":
        """How this looks on an opaque colour."""
        if self.alpha == 1:
            return self
        mixed = (self[index] * self.alpha + other[index] * (1 - self.alpha) for index in range(3))
        return Colour(*mixed)

    def distance(self, other: "Colour") -> float:
        """From 0 to 1, with each channel weighted by its share of luma."""
        red, green, blue = self.red - other.red, self.green - other.green, self.blue - other.blue
        return math.sqrt(0.3 * red * red + 0.59 * green * green + 0.11 * blue * blue)


WHITE, BLACK, TRANSPARENT = Colour(1, 1, 1), Colour(0, 0, 0), Colour(0, 0, 0, 0)
_COMMON_COLOURS = {"white": WHITE, "black": BLACK, "transparent": TRANSPARENT}


class Screen(NamedTuple):
    width: int
    is_dark: bool = False
    is_basic: bool = False  # its mail reader ignores @supports and @layer, as many do


def pixels(value: str, font: float = FONT_PIXELS, whole: float = PAGE_PIXELS) -> float | None:
    """A length or a number, where 1em is `font` and 100% is `whole`.

    >>> pixels("1.5pt"), pixels("calc((1em - 6px) * 2)"), pixels("auto")
    (2.0, 20.0, None)
    """
    if not (found := _LENGTH.fullmatch(value)):
        return _calculated(value, font, whole) if value.endswith(")") else None
    number, unit = max(-1e9, min(float(found[1]), 1e9)), found[2]
    if unit in _UNITS:
        return number * _UNITS[unit]
    if unit in _FONT_UNITS:
        return number * _FONT_UNITS[unit] * font
    return number * whole / 100 if unit == "%" else None


def _calculated(value: str, font: float, whole: float) -> float | None:
    name, _, inside = value[:-1].partition("(")
    if name not in ("", "calc", "min", "max", "clamp") or value.count("(") > 8:
        return None
    results = []
    for argument in split_outside_brackets(inside, ","):
        words = split_outside_brackets(re.sub("[*/]", r" \g<0> ", argument))
        terms: list[float] = []
        for operator, word in zip(["+", *words[1::2]], words[::2], strict=False):
            if (number := pixels(word, font, whole)) is None:
                return None
            if operator in ("+", "-"):
                terms.append(number if operator == "+" else -number)
            else:
                terms[-1] *= number if operator == "*" else 1 / (number or 1e-9)
        results.append(sum(terms))
    results.sort()
    return results[{"min": 0, "max": -1}.get(name, len(results) // 2)]


@lru_cache(maxsize=1024)
def colour(value: str) -> Colour | None:
    """
    >>> colour("#fff") == colour("hsl(0 0% 100%)") == colour("rgb(300, 255, 255)") == WHITE
    True
    """
    if found := _HEX.fullmatch(value):
        digits = found[1] if len(found[1]) == 6 else "".join(2 * each for each in found[1])
        return Colour(*[channel / 255 for channel in bytes.fromhex(digits)])
    if found := re.fullmatch(r"rgb\(([0-9]++), ?([0-9]++), ?([0-9]++)\)", value):
        return Colour(*[min(int(channel), 255) / 255 for channel in found.groups()])
    return _COMMON_COLOURS.get(value) or _any_colour(value)


def _any_colour(value: str) -> Colour | None:
    from tinycss2.color4 import parse_color

    with suppress(ValueError, AttributeError, ArithmeticError, NotImplementedError):
        parsed = parse_color(value)  # it raises on some malformed functions
        if parsed.space in ("lab", "lch", "oklab", "oklch"):  # it cannot convert these to sRGB
            lightness, a, b = parsed.to("lab").coordinates
            if math.hypot(a, b) > _GREY_CHROMA:
                return None
            channels = [lightness / 100] * 3
        else:
            channels = (parsed.to("srgb") if parsed.space in ("hsl", "hwb") else parsed).coordinates
        red, green, blue = (max(0.0, min(channel or 0.0, 1.0)) for channel in channels)
        return Colour(red, green, blue, parsed.alpha)
    return None


def attribute_colour(value: str) -> str:
    """The CSS for `bgcolor` or the like. HTML makes a colour of nearly any text there."""
    if not value or _HEX.fullmatch(value) or (value.isalpha() and colour(value)):
        return value
    digits = re.sub("[^0-9a-f]", "0", value[:128].removeprefix("#"))
    width = max(-(-len(digits) // 3), 1)
    thirds = [digits.ljust(3 * width, "0")[at * width : (at + 1) * width][-8:] for at in range(3)]
    while len(thirds[0]) > 2 and all(third[0] == "0" for third in thirds):
        thirds = [third[1:] for third in thirds]
    return "#" + "".join(third[:2].zfill(2) for third in thirds)


@lru_cache(maxsize=256)
def matches(queries: str, screen: Screen) -> bool:
    """Whether an at-rule applies, or any of a list of media queries. An unknown feature does not.

    >>> [matches("only screen and (max-width: 600px)", Screen(width)) for width in (375, 1000)]
    [True, False]
    """
    if queries.startswith("@"):
        return not screen.is_basic
    if not queries.strip():
        return True
    for query in filter(str.strip, split_outside_brackets(queries, ",")):
        words = re.sub(r"\([^()]*+\)", " ", query).split()
        holds = {*words} <= {"only", "not", "all", "screen", "and", "or"}
        features = [_has(each, screen) for each in re.findall(r"\(([^()]*+)\)", query)]
        if (holds and (any if "or" in words else all)(features)) != ("not" in words[:1]):
            return True
    return False


def _has(feature: str, screen: Screen) -> bool:
    name, _, value = "".join(feature.split()).replace("device-", "").partition(":")
    if found := re.fullmatch(r"(width|height)([<>])=?(.+)", name):
        name, value = ("min-" if found[2] == ">" else "max-") + found[1], found[3]
    if name == "prefers-color-scheme":
        return screen.is_dark == (value == "dark")
    if name == "orientation":
        return (screen.width < PAGE_PIXELS) == (value == "portrait")
    sizes = {"width": screen.width, "height": PAGE_PIXELS, "pixel-ratio": 1, "color": 8}
    if not value:
        return name in sizes
    bound, _, name = name.removeprefix("-webkit-").partition("-")
    if name not in sizes or (limit := pixels(value)) is None:
        return False
    return sizes[name] >= limit if bound == "min" else sizes[name] <= limit and bound == "max"
