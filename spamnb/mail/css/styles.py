"""From an element's declarations and its parent's style to whether its text can be seen."""

import re
from dataclasses import dataclass, field, fields, replace
from functools import lru_cache
from operator import attrgetter

from spamnb.mail.css.properties import (
    CURRENT_COLOUR,
    EMPTY,
    INHERIT,
    MAX_DECLARATIONS,
    UNKNOWN_COLOUR,
    Block,
    Longhands,
    Unresolved,
    longhands,
)
from spamnb.mail.css.values import BLACK, FONT_PIXELS, MAX_VALUE_LENGTH, WHITE, Colour, pixels

MIN_FONT_PIXELS = 4
MIN_CONTRAST = 0.1  # #e6e6e6 on white. Small print is often #ccc, at 0.2
_MAX_SUBSTITUTIONS = 8  # of variables in one value
_VARIABLE = r"var\(\s*+(--[^\s,()]*+)\s*+(?:,((?:[^()]|(?<!var)\([^()]*+\))*+))?\)"


@dataclass(eq=False, slots=True)
class Style:
    """What an element passes on to its content. Styles are shared, and compared by identity."""

    is_hidden: bool = False  # whether its own text is hidden
    is_invisible: bool = False  # by `visibility`, which its content can undo
    is_squeezed: bool = False  # its letters lie on top of each other
    is_collapsed: bool = False  # it is clipped to lines of no height, which its content can undo
    has_outline: bool = False
    font_size: float = FONT_PIXELS
    root_font_size: float = FONT_PIXELS
    scale: float = 1.0
    opacity: float = 1.0
    colour: Colour | str = BLACK
    fill: Colour | str | None = None  # replaces the colour of letters
    background: Colour | None = WHITE  # None for a picture or an unknown colour
    is_clipped_to_text: bool = False  # by `background-clip: text`
    variables: dict[str, str] = field(default_factory=dict)


PAGE = Style()
GONE = Style(is_hidden=True)  # nothing inside can be shown again

_FIELDS = attrgetter(*(each.name for each in fields(Style)))
_INHERITED = {"color": "colour", "text-fill-color": "fill", "font-size": "font_size"}
_INHERITED |= {"visibility": "is_invisible", "letter-spacing": "is_squeezed"}
_INHERITED |= {"text-shadow": "has_outline"}
_SCALES, _OPACITIES = {"zoom", "transform", "scale", "translate"}, {"opacity", "filter"}
# An element is in sight unless it has one of these.
_BOX = {"display", "content-visibility", "clip-path", "position", "overflow", "text-indent"}
_BOX |= {"margin-left", "margin-top"}
_ROOM = ("min-height", "padding-top", "padding-bottom")  # text shows in these, whatever the height


@lru_cache(maxsize=4096)
def computed(parent: Style, block: Block, display: str) -> Style:
    """An element's computed style. `display` is the default for its tag."""
    if block is EMPTY or parent is GONE:
        return parent
    values, variables = block.normal | block.important, parent.variables
    if block.has_variables:
        values, variables = _resolved(values, variables)
    if not _BOX.isdisjoint(values) and _is_out_of_sight(values, values.get("display") or display):
        return GONE
    style = Style(*_FIELDS(parent))
    style.variables = variables
    for name in values.keys() & _INHERITED:
        if (value := values[name]) is not INHERIT:
            attribute = _INHERITED[name]
            setattr(style, attribute, getattr(PAGE, attribute) if value is None else value)
    if isinstance(style.font_size, str):
        size = style.font_size.replace("rem", f"px*{parent.root_font_size:f}")
        style.font_size = pixels(f"({size})", parent.font_size, parent.font_size) or 0.0
    if "line-height" in values:
        is_clipped = parent.is_collapsed or _is_clipped_to_lines(values, display)
        style.is_collapsed = bool(values["line-height"]) and is_clipped
    if not values.get("animation"):  # which may fade or zoom it in
        for name in values.keys() & _SCALES:
            style.scale *= 1.0 if values[name] is None else min(values[name], 100.0)
        for name in values.keys() & _OPACITIES:
            style.opacity *= 1.0 if values[name] is None else min(values[name], 1.0)
    if "background-color" in values or "background-image" in values:
        style.background = _background(values, style.colour, parent.background)
        if values.get("background-clip") and style.background != parent.background:
            style.is_clipped_to_text = True
    style.is_hidden = (
        style.is_invisible
        or style.is_squeezed
        or style.is_collapsed
        or style.font_size * style.scale < MIN_FONT_PIXELS
        or style.opacity * _contrast(style) < MIN_CONTRAST
    )
    return style


@lru_cache(maxsize=64)
def as_root(style: Style) -> Style:
    """The style of <html>, whose font size is 1rem for all that is in it."""
    if style.font_size == style.root_font_size:
        return style
    return replace(style, root_font_size=style.font_size)


def _resolved(values: Longhands, variables: dict[str, str]) -> tuple[Longhands, dict[str, str]]:
    """The values with their variables put in, and the variables that the content inherits."""
    if own := {name: value for name, value in values.items() if name[0] == "-"}:
        variables = variables | own if len(variables) < MAX_DECLARATIONS else own
    for name, value in [*values.items()]:
        if type(value) is Unresolved:
            text, count = value.value, _MAX_SUBSTITUTIONS
            while count and (found := re.search(_VARIABLE, text)):
                new = variables.get(found[1], found[2] or "?")
                text, count = text.replace(found[0], new, 1)[:MAX_VALUE_LENGTH], count - 1
            read = {} if "var(" in text else longhands(value.name, text.strip())
            if name in read:
                values[name] = read[name]
            else:
                del values[name]
    return values, variables


def _is_out_of_sight(values: Longhands, display: str) -> bool:
    get = values.get
    if display == "none" or get("content-visibility") or get("clip-path"):
        return True
    position = get("position")
    if position and (get("top") or get("right") or get("bottom") or get("left")):
        return True
    is_absolute = position == "absolute"
    if (is_absolute and get("clip")) or (get("margin-left") and display != "table-cell"):
        return True
    if display in ("inline", "contents") and not (is_absolute or get("float")):
        return False  # it has no box of its own to size
    if get("text-indent") or (get("margin-top") and display != "table-cell"):
        return True
    is_flat = (get("height") or get("max-height")) and not any(map(get, _ROOM))
    is_thin = (get("width") or get("max-width")) and not get("min-width")
    # A table grows to fit its content, whatever size it is given.
    return bool(get("overflow") and (is_flat or is_thin) and not display.startswith("table"))


def _is_clipped_to_lines(values: Longhands, display: str) -> bool:
    """Whether it hides what overflows, and has no height but that of its lines."""
    if not values.get("overflow") or "height" in values or any(map(values.get, _ROOM)):
        return False
    return (values.get("display") or display) in ("block", "inline-block")


def _background(
    values: Longhands, text_colour: Colour | str, behind: Colour | None
) -> Colour | None:
    for layer in (values.get("background-color"), values.get("background-image")):
        layer = text_colour if layer == CURRENT_COLOUR else layer
        if layer is True or layer == UNKNOWN_COLOUR:
            behind = None
        elif isinstance(layer, Colour) and (behind or layer.alpha == 1):
            behind = layer.over(behind or WHITE)
    return behind


def _contrast(style: Style) -> float:
    if style.has_outline or style.is_clipped_to_text:
        return 1.0
    ink = style.colour if style.fill in (None, CURRENT_COLOUR) else style.fill
    if not isinstance(ink, Colour):
        return 1.0
    return ink.alpha * (ink.distance(style.background) if style.background else 1.0)
