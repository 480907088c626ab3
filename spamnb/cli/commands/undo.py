"""spamnb undo"""

import click

from spamnb.cli import confirming, options
from spamnb.cli.terminal import local_time, warn, working
from spamnb.filter import SpamFilter
from spamnb.store.journal import JournalRun
from spamnb.sync.corrections import undo
from spamnb.text.printable import printable


@click.command("undo")
@click.argument("number", type=int, required=False)
@click.option("--list", "listing", is_flag=True, help="Only show what can be undone.")
@confirming.yes
@options.model
def command(number: int | None, listing: bool, yes: bool, model: str) -> None:
    """Take back the last train, sync, import, rule or correction.

    Or the one with this NUMBER in --list, from the last 30 days. Its labels are withdrawn, and
    the mail that it moved is moved back. What you have labelled, moved or forgotten since stays
    as it is.

    \b
    Example:
      spamnb undo --list
      spamnb undo 12
    """
    if listing and number is not None:
        raise click.UsageError("--list takes no number.")
    options.check_model(model)
    with SpamFilter(model) as spam_filter:
        if listing:
            lines = [f"{run.number:5}  {_summary(run)}" for run in spam_filter.undo.runs()]
            click.echo("\n".join(lines) or "there is nothing to undo", err=not lines)
            return
        run = spam_filter.undo.journal.run(number)
        if not yes:
            confirming.ask(f"{_summary(run)}\nUndo it?")
        with working("Undoing"):
            undone = undo(spam_filter, run.number)
    counts = run.counts | {"label": undone.labels, "move": undone.moves}
    click.echo(f"undid {printable(run.description)} ({_counted(counts) or 'nothing was left'})")
    stale = {kind: run.counts.get(kind, 0) - counts[kind] for kind in ("label", "move")}
    if left := _counted(stale):
        warn(f"left as they are, changed since or in folders no longer followed: {left}")
    if "folder" in run.counts:
        warn("sync follows the folders that it did before; see `spamnb sync --list`")


def _summary(run: JournalRun) -> str:
    return f"{local_time(run.time)}  {printable(run.description)} ({_counted(run.counts)})"


def _counted(counts: dict[str, int]) -> str:
    kinds = [kind for kind in ("label", "move", "rule", "folder") if counts.get(kind)]
    kinds = kinds or [kind for kind in ("setting",) if counts.get(kind)]
    return ", ".join(f"{counts[kind]:,} {kind}{'s' * (counts[kind] != 1)}" for kind in kinds)
