"""From a template to a page. All that is put into one is escaped."""

import hashlib
import time
import unicodedata
from base64 import b64encode
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

# Both are inlined in each page, so that no static file has to be served without a token.
_STYLE, _SCRIPT = (
    files(__package__).joinpath("static", name).read_text("utf-8")
    for name in ("style.css", "keys.js")
)


def _source(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src {_source(_STYLE)}; script-src {_source(_SCRIPT)}; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)


def render(template: str, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values))


def _harmless(value: object) -> object:
    r"""Control characters become visible: one that reverses text could disguise an address.

    >>> _harmless("bank\u202egro.elpmaxe")
    'bank�gro.elpmaxe'
    """
    if type(value) is not str or value.isprintable():
        return value
    return "".join("\ufffd" if _is_control(char) else char for char in value)


def _is_control(char: str) -> bool:
    if "\u202a" <= char <= "\u202e" or "\u2066" <= char <= "\u2069":
        return True
    return unicodedata.category(char) in ("Cc", "Cs") and not char.isspace()


def _percent(probability: float) -> str:
    """Never rounded to a certainty.

    >>> _percent(0.9999), _percent(0.5), _percent(1e-9)
    ('>99%', '50%', '<1%')
    """
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def _moment(seconds: float) -> str:
    local = time.localtime(seconds)
    day = "Today" if local[:3] == time.localtime()[:3] else f"{local.tm_mday} %b"
    return time.strftime(f"{day} %H:%M", local)


_templates = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    finalize=_harmless,
    auto_reload=False,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT)}
_templates.filters |= {
    "percent": _percent,
    "moment": _moment,
    "day": lambda day: f"{day.day} {day:%b}",
    "number": "{:,}".format,
    "signed": lambda value: f"{value:+z.2f}".replace("-", "−"),
    "sentence": lambda text: text[:1].upper() + text[1:],
}
