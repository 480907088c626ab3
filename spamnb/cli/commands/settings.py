"""spamnb settings"""

import click

from spamnb.cli import options
from spamnb.cli.terminal import megabytes
from spamnb.engine.text_classifier import TextClassifier
from spamnb.filter import SpamFilter
from spamnb.store.location import stored_kind
from spamnb.store.settings import HISTORY_CHOICES, Settings


@click.command("settings")
@options.thresholds
@click.option("--max-size", type=options.SIZE, help="The size at which the model prunes itself.")
@click.option(
    "--authserv-id",
    "servers",
    multiple=True,
    metavar="NAME",
    help="Your mail server, as it names itself in Authentication-Results. Repeat it for more. "
    "Default: auto, which finds it in the mail that is learnt.",
)
@click.option(
    "--history",
    type=click.Choice(HISTORY_CHOICES),
    help="Keep the verdicts of sync (the default) or of all commands, or erase them and keep none.",
)
@options.model
def command(
    spam_threshold: float | None,
    ham_threshold: float | None,
    max_size: int | None,
    servers: tuple[str, ...],
    history: str | None,
    model: str,
) -> None:
    """Show the model's settings, or store new ones.

    \b
    Example:
      spamnb settings --spam-threshold 0.99 --max-size 100MB
    """
    if stored_kind(model) == "text":
        if (spam_threshold, ham_threshold) != (None, None) or servers or history:
            raise click.UsageError("This is a text model, whose only setting is --max-size.")
        return _of_text_model(model, max_size)
    with SpamFilter(model) as spam_filter:
        if {spam_threshold, ham_threshold, max_size, history} != {None} or servers:
            spam_filter.configure(
                spam_threshold=spam_threshold,
                ham_threshold=ham_threshold,
                max_size=max_size,
                history=history,
                authserv_ids=[name for name in servers if name != "auto"] if servers else None,
            )
        options.check_model(model)
        settings = spam_filter.status().settings
    click.echo(
        f"--spam-threshold {settings.spam_threshold} --ham-threshold {settings.ham_threshold} "
        f"--max-size {megabytes(settings.max_size).replace(' ', '')}"
        + "".join(f" --authserv-id {name}" for name in settings.authserv_ids.split())
        + (f" --history {settings.history}" if settings.history != Settings.history else "")
    )


def _of_text_model(model: str, max_size: int | None) -> None:
    with TextClassifier(model) as classifier:
        if max_size is not None:
            classifier.configure(max_size=max_size)
        click.echo(f"--max-size {megabytes(classifier.status().max_size).replace(' ', '')}")
