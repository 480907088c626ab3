"""A picture of a network: a box for each variable, with a bar for each state's posterior."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from unicodedata import east_asian_width

from spamnb.network.graph import Dag
from spamnb.network.layout import Point, Size, lay_out
from spamnb.text.printable import printable

MAX_BARS = 10
MAX_COLUMNS = 28  # of a name. Its tooltip holds all of it
COLUMN = 7.3  # the width of a character in a 12-pixel monospace font
TITLE, LINE, PADDING, BAR, PERCENT = 22, 16, 6, 56, 7 * COLUMN

_COLOURS = {  # of the title and of the bars
    "": ("#e3ebf5", "#3b74b8"),
    "observed": ("#fbd9a5", "#c26a00"),
    "soft evidence": ("#fdf0d5", "#c26a00"),
}
_ARROW = (
    '<marker id="arrow" viewBox="0 0 8 8" refX="1" refY="4" markerWidth="6" markerHeight="6" '
    'orient="auto"><path d="M0 0L8 4L0 8z" fill="#555"/></marker>'
)
_ARROW_LENGTH = 7


@dataclass(frozen=True)
class Box:
    name: str
    posterior: Mapping[str, float]
    evidence: str  # "observed", "soft evidence" or ""

    @property
    def title(self) -> str:
        return _shortened(self.name) + (f" ({self.evidence})" if self.evidence else "")

    @property
    def bars(self) -> list[tuple[str, float]]:
        """Every state, or the likeliest and one bar for the rest."""
        bars = list(self.posterior.items())
        if len(bars) <= MAX_BARS:
            return bars
        bars.sort(key=lambda bar: -bar[1])
        rest = [share for _, share in bars[MAX_BARS - 1 :]]
        return [*bars[: MAX_BARS - 1], (f"({len(rest)} others)", sum(rest))]

    @property
    def size(self) -> Size:
        labels = max(_columns(_shortened(state)) for state, _ in self.bars) * COLUMN
        width = max(_columns(self.title) * COLUMN, labels + PADDING + BAR + PERCENT)
        return width + 2 * PADDING, TITLE + LINE * len(self.bars) + PADDING


def render(dag: Dag, boxes: Sequence[Box]) -> str:
    """A whole SVG file in ASCII, with no script, style sheet or link."""
    sizes = [box.size for box in boxes]
    layout = lay_out(dag, sizes)
    width, height = map(round, layout.size)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="monospace" font-size="12">',
        f'{_ARROW}<rect width="{width}" height="{height}" fill="white"/>',
        '<g fill="none" stroke="#555" stroke-width="1.3" marker-end="url(#arrow)">',
        *map(_edge, layout.routes),
        "</g>",
        *map(_box, boxes, layout.corners, sizes),
        "</svg>\n",
    ]
    return "\n".join(lines).encode("ascii", "xmlcharrefreplace").decode()


def _edge(route: list[Point]) -> str:
    """Straight down through each layer, and curved between layers."""
    *points, (x, y) = route
    points.append((x, y - _ARROW_LENGTH))
    path = "M{:.1f} {:.1f}".format(*points[0])
    for (x, y), (next_x, next_y) in zip(points[1::2], points[2::2], strict=True):
        middle = (y + next_y) / 2
        path += f"V{y:.1f}C{x:.1f} {middle:.1f} {next_x:.1f} {middle:.1f} {next_x:.1f} {next_y:.1f}"
    return f'<path d="{path}"/>'


def _box(box: Box, corner: Point, size: Size) -> str:
    (width, height), (light, dark) = size, _COLOURS[box.evidence]
    left = width - PADDING - PERCENT - BAR
    lines = [
        '<g transform="translate({:.1f} {:.1f})">'.format(*corner) + _tooltip(box.name),
        f'<rect width="{width:.1f}" height="{TITLE}" fill="{light}"/>',
        f'<rect width="{width:.1f}" height="{height}" fill="none" stroke="#555"/>',
        f'<text x="{PADDING}" y="15" font-weight="bold">{escape(box.title)}</text>',
    ]
    for place, (state, share) in enumerate(box.bars):
        y = TITLE + LINE * (place + 1)
        lines.append(
            f"<g>{_tooltip(f'{box.name}={state}: {share:.6g}')}"
            f'<text x="{PADDING}" y="{y - 2}">{escape(_shortened(state))}</text>'
            f'<rect x="{left:.1f}" y="{y - 11}" width="{BAR}" height="10" fill="#eee"/>'
            f'<rect x="{left:.1f}" y="{y - 11}" width="{BAR * share:.1f}" height="10" '
            f'fill="{dark}"/><text x="{width - PADDING:.1f}" y="{y - 2}" text-anchor="end">'
            f"{escape(_percent(share))}</text></g>"
        )
    return "\n".join([*lines, "</g>"])


def _percent(share: float) -> str:
    """Only what is impossible or certain is shown as such.

    >>> [_percent(share) for share in (0, 1e-5, 0.25, 0.99999, 1)]
    ['0%', '<0.1%', '25.0%', '>99.9%', '100%']
    """
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.001 else ">99.9%" if share > 0.999 else f"{share:.1%}"


def _tooltip(text: str) -> str:
    return f"<title>{escape(printable(text))}</title>"


def _shortened(name: str) -> str:
    text = printable(name)
    if _columns(text) <= MAX_COLUMNS:
        return text
    text = text[:MAX_COLUMNS]
    while _columns(text) >= MAX_COLUMNS:
        text = text[:-1]
    return text + "…"


def _columns(text: str) -> int:
    wide = 0 if text.isascii() else sum(east_asian_width(char) in "WF" for char in text)
    return len(text) + wide
