"""Options that several commands share."""

import os
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import Any, TypeVar

import click

from spamnb.store.settings import LEARNERS

Command = TypeVar("Command", bound=Callable[..., Any])

TOP_CLUES = 8


def default_model() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("spamnb")


def check_model(model: str, may_be_created: bool = False) -> None:
    """For a command that only reads: a mistyped model must not give the starter's verdicts.

    The usual places, $SPAMNB_MODEL and the default, may hold no model yet.
    """
    from spamnb.store.location import check_holds_model, open_database

    ledger = open_database(model).file
    if ledger is None or os.path.exists(ledger):  # noqa: PTH110 (never raises)
        return
    usual = filter(None, (os.environ.get("SPAMNB_MODEL"), default_model()))
    if not any(ledger.parent == Path(os.path.expanduser(each)).absolute() for each in usual):  # noqa: PTH111
        check_holds_model(ledger.parent, may_be_absent=may_be_created)


def check_stdin_once(sources: Sequence[str]) -> None:
    if sources.count("-") > 1:
        raise click.UsageError("Standard input can be read only once.")


class Quantity(click.ParamType[float]):
    """A number and a unit, such as 10MB or 365d."""

    def __init__(
        self, name: str, hint: str, units: dict[str, float], make: Callable[[float], Any]
    ) -> None:
        self.name, self.hint, self.units, self.make = name, hint, units, make

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        found = re.fullmatch(r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*", value.lower())
        if not found or found[2] not in self.units:
            self.fail(f"it takes {self.hint}, not {value!r}", param, ctx)
        try:
            return self.make(float(found[1]) * self.units[found[2]])
        except OverflowError:
            self.fail(f"{value!r} is too large", param, ctx)


class LabelledCommand(click.Command):
    """A command whose sources must each follow an option such as --spam."""

    allow_extra_args = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if (stray := super().parse_args(ctx, args)) and not ctx.resilient_parsing:
            ctx.fail(f"{stray[0]!r} has no label. Put --spam or --ham before each file or folder.")
        return stray


SIZE = Quantity(
    "size",
    "a size such as 500KB or 10MB",
    {"": 1, "b": 1}
    | {
        prefix + ending: base**power
        for power, prefix in enumerate("kmgt", 1)
        for ending, base in (("", 1000), ("b", 1000), ("ib", 1024))
    },
    int,
)
AGE = Quantity(
    "age",
    "a duration such as 12h or 7d",
    {"s": 1 / 86400, "h": 1 / 24, "d": 1, "day": 1, "days": 1, "w": 7, "weeks": 7, "y": 365},
    timedelta,
)
# A path, a URL or "-". The shell completes it as a path, and whoever opens it checks it.
PLACE = click.Path(readable=False)
PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)
LEARNER = click.Choice(LEARNERS, case_sensitive=False)

model = click.option(
    "--model",
    type=PLACE,
    metavar="FOLDER|URL",
    envvar="SPAMNB_MODEL",
    default=default_model,
    help="The model. Default: $SPAMNB_MODEL, else spamnb in your data directory.",
)
starter = click.option(
    "--no-starter", "starter", flag_value=False, default=True, help="Leave the starter model out."
)
own_header = click.option(
    "--own-header", is_flag=True, help="Add only X-Spamnb-Verdict; keep another filter's fields."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
top_clues = click.option(
    "--top",
    type=click.IntRange(0),
    default=TOP_CLUES,
    help=f"Clues to show each way. Default: {TOP_CLUES}.",
)


def max_size(of: str) -> Callable[[Command], Command]:
    """A server's limit on what it is sent."""

    def check(context: object, option: object, size: int) -> int:
        from spamnb.mail.mime import MAX_MESSAGE_BYTES

        if not 0 < size <= MAX_MESSAGE_BYTES:
            raise click.UsageError(f"--max-size is from 1 byte to {MAX_MESSAGE_BYTES // 10**6}MB.")
        return size

    help = f"The largest {of}. Default: 64MB."
    return click.option("--max-size", type=SIZE, default="64MB", callback=check, help=help)


def thresholds(command: Command) -> Command:
    for name, direction in (("ham", "below"), ("spam", "above")):
        command = click.option(
            f"--{name}-threshold",
            type=PROBABILITY,
            metavar="P",
            help=f"The verdict is {name} at this probability or {direction}.",
        )(command)
    return command


def places(name: str, help: str, metavar: str = "SOURCE") -> Callable[[Command], Command]:
    """An option that takes one path or URL, and may be repeated."""
    return click.option(name, multiple=True, type=PLACE, metavar=metavar, help=help)


def labelled_inputs(command: Command) -> Command:
    for option in (
        places("--csv", "Rows of a label and a text.", "FILE"),
        places("--index", "Lines of 'spam|ham PATH'.", "FILE"),
        places("--ham", "Mail that is not spam."),
        places("--spam", "Mail that is spam."),
    ):
        command = option(command)
    return command
