"""The options of the text commands."""

import functools
from collections.abc import Callable
from typing import Any

import click

from spamnb.cli.options import PLACE
from spamnb.text.sources import READERS
from spamnb.text.sources.columns import Columns
from spamnb.text.sources.entries import Layout

# There is no default: $SPAMNB_MODEL and the data directory hold the spam filter's model.
model = click.option(
    "--model",
    type=PLACE,
    metavar="FOLDER|URL",
    envvar="SPAMNB_TEXT_MODEL",
    required=True,
    help="The model. Default: $SPAMNB_TEXT_MODEL.",
)
sources = click.argument("sources", type=PLACE, nargs=-1, metavar="[FILE|FOLDER]...")
min_probability = click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    default=0.0,
    metavar="P",
    help="Give no class to a text whose best class is less probable.",
)


def _encoding(context: object, option: object, name: str | None) -> str | None:
    try:
        "a".encode(name or "utf-8")
    except (LookupError, ValueError):
        raise click.BadParameter(f"{name!r} is unknown; name one such as cp1252") from None
    return name


def _column(name: str, help: str, multiple: bool = False) -> Any:
    return click.option(name, metavar="COLUMN", multiple=multiple, help=help)


def layout(labelled: bool) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """The options that say how to read the sources. The command gets them as one `layout`."""
    options = [
        _column("--text", "The text's column, by name or number. Repeat it to join several.", True),
        *([_column("--label", "The label's column.")] if labelled else []),
        _column("--id", "A column of your own ids. Without one, a text is its own id."),
        _column("--field", "A column whose values match whole, such as an author.", True),
        click.option(
            "--format", type=click.Choice(READERS), help="Default: detected. csv includes TSV."
        ),
        click.option("--header/--no-header", default=None, help="Whether row 1 names the columns."),
        click.option("--encoding", metavar="NAME", callback=_encoding, help="Default: UTF-8."),
    ]

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def with_layout(**given: Any) -> Any:
            take = given.pop
            columns = Columns(take("text"), take("label", None), take("id"), take("field"))
            chosen = Layout(take("format"), take("header"), take("encoding"), columns, labelled)
            return command(layout=chosen, **given)

        return functools.reduce(lambda inner, option: option(inner), options[::-1], with_layout)

    return decorate
