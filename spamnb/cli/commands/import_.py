"""spamnb import"""

import sys

import click

from spamnb.cli import confirming, options
from spamnb.cli.terminal import warn, working
from spamnb.errors import InputError
from spamnb.filter.transfer import import_model
from spamnb.store.location import stored_kind


@click.command("import")
@click.argument("file", type=options.PLACE, default="-")
@confirming.yes
@options.model
def command(file: str, yes: bool, model: str) -> None:
    """Add an export, from FILE or standard input, to the model.

    A new model becomes an exact copy. One that has learnt mail keeps it, and gains the other mail.

    \b
    Example:
      spamnb import backup.spamnb --model postgresql://db.example.org/spamnb
    """
    if file == "-" and sys.stdin.isatty():
        raise InputError("name the file that `spamnb export` wrote, or pipe it in")
    with click.open_file(file, "rb") as source, working("Importing") as stop_bar:
        guard = confirming.RelabelGuard(yes, stop_bar)
        name = "standard input" if file == "-" else file
        done = import_model(model, source, name, guard)  # type: ignore[arg-type]
    click.echo(f"{done.new} new, {done.known} known, {done.relabelled} relabelled")
    guard.advise(done.run)
    if done.metadata and stored_kind(model) == "mail":
        warn("the model now follows the export's folders; see `spamnb sync --list`")
