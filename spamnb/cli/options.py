"""Options that several commands share."""

import re
from collections.abc import Callable
from datetime import timedelta
from typing import Any, TypeVar

import click

from spamnb.store.settings import LEARNERS

Command = TypeVar("Command", bound=Callable[..., Any])


def default_model() -> str:
    from platformdirs import user_data_dir

    return user_data_dir("spamnb")


class Quantity(click.ParamType[float]):
    """A number and a unit, such as 10MB or 365d."""

    def __init__(self, name: str, units: dict[str, float], make: Callable[[float], Any]) -> None:
        self.name, self.units, self.make = name, units, make

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        found = re.fullmatch(r"\s*(\d{1,12}(?:\.\d*)?|\.\d+)\s*([a-z]*)\s*", value.lower())
        if not found or found[2] not in self.units:
            self.fail(f"{value!r} is no {self.name}; write it like 10MB or 365d", param, ctx)
        try:
            return self.make(float(found[1]) * self.units[found[2]])
        except OverflowError:
            self.fail(f"{value!r} is too large", param, ctx)


SIZE = Quantity(
    "size",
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
    {"s": 1 / 86400, "h": 1 / 24, "d": 1, "day": 1, "days": 1, "w": 7, "weeks": 7, "y": 365},
    timedelta,
)
PROBABILITY = click.FloatRange(0, 1, min_open=True, max_open=True)
LEARNER = click.Choice(LEARNERS, case_sensitive=False)

model = click.option(
    "--model",
    metavar="FOLDER|URL",
    envvar="SPAMNB_MODEL",
    default=default_model,
    help="The model. Default: $SPAMNB_MODEL, else spamnb in your data directory.",
)
starter = click.option(
    "--no-starter", "starter", flag_value=False, default=True, help="Leave the starter model out."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def thresholds(command: Command) -> Command:
    for name, direction in (("ham", "down"), ("spam", "up")):
        command = click.option(
            f"--{name}-threshold",
            type=PROBABILITY,
            metavar="P",
            help=f"Say {name} from this probability {direction}.",
        )(command)
    return command


def labelled_inputs(command: Command) -> Command:
    for option in (
        click.option("--csv", multiple=True, metavar="FILE", help="Rows of a label and a text."),
        click.option("--index", multiple=True, metavar="FILE", help="Lines of 'spam|ham PATH'."),
        click.option("--ham", multiple=True, metavar="SOURCE", help="Mail that is not spam."),
        click.option("--spam", multiple=True, metavar="SOURCE", help="Mail that is spam."),
    ):
        command = option(command)
    return command
