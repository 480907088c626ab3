"""spamnb users: the models that `serve --users` keeps."""

import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path

import click

from spamnb.cli import listing, options
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.outputs import replacing_export
from spamnb.cli.terminal import local_time, megabytes, warn
from spamnb.errors import InputError, SpamnbError
from spamnb.filter import SpamFilter
from spamnb.filter.transfer import export_model, import_model
from spamnb.server.access import folder_name, user_name
from spamnb.store.location import open_database
from spamnb.store.sqlite import LEDGER
from spamnb.text.printable import printable

_SUFFIX = ".spamnb"
_SITE = f"site{_SUFFIX}"
_FOLDER = click.Path(file_okay=False, path_type=Path)
_users = click.option(
    "--users",
    type=_FOLDER,
    metavar="FOLDER",
    envvar="SPAMNB_USERS",
    required=True,
    help="As in `serve --users`. Default: $SPAMNB_USERS.",
)


@click.group("users")
def command() -> None:
    """Look after the models of a daemon's users."""


@command.command("list")
@_users
@options.as_json
def list_users(users: Path, as_json: bool) -> int:
    """Show each user who has a model, and what it has learnt.

    \b
    Example:
      spamnb users list --users /var/lib/spamnb/users
    """

    def show(folder: Path) -> None:
        with SpamFilter(folder) as spam_filter:
            status = spam_filter.status()
        user = user_name(folder.name)
        if as_json:
            facts = {"spam": status.spam, "ham": status.ham, "size": status.size}
            click.echo(json.dumps({"user": user, "model": str(folder)} | facts))
        else:
            counts = f"{status.spam} spam\t{status.ham} ham\t{megabytes(status.size)}"
            click.echo(f"{printable(user)}\t{counts}")

    return ERROR if _each(_models_in(users), show) else 0


@command.command()
@click.argument("user")
@_users
def path(user: str, users: Path) -> None:
    """Print the folder of a user's model, for another command's --model.

    \b
    Example:
      spamnb status --model "$(spamnb users path ann@example.org)"
    """
    if not user:
        raise click.UsageError("USER is empty; give the name that the mail server knows them by.")
    click.echo(users / folder_name(user))


@command.command()
@click.argument("message_id", metavar="MESSAGE-ID")
@_users
@options.model
@options.starter
def trace(message_id: str, users: Path, model: str, starter: bool) -> int:
    """Show each recipient's verdict on one message, and the reasons.

    It needs `spamnb settings --history all` on the site's model. "(site)" stands for a recipient
    who had no model of their own.

    \b
    Example:
      spamnb users trace '<20270104.1234@example.com>'
    """
    found = 0

    def show(name: str, spam_filter: SpamFilter) -> None:
        nonlocal found
        for entry in spam_filter.history.search(message_id=message_id):
            verdict = listing.coloured(entry.verdict)
            click.echo(f"{printable(name)}: {verdict} at {local_time(entry.time)}; ", nl=False)
            click.echo(f"{printable(entry.reason)} (history entry {entry.number})")
            explanation = spam_filter.history.explain(entry.number)
            lines = listing.explanation_lines(
                "As the model stands now", explanation, options.TOP_CLUES
            )
            click.echo("\n".join([*lines, ""]))
            found += 1

    def show_user(folder: Path) -> None:
        with SpamFilter(folder, starter=starter, site=site) as own:
            show(user_name(folder.name), own)

    options.check_model(model)
    with SpamFilter(model, starter=starter) as site:
        show("(site)", site)
        failed = _each(_models_in(users), show_user)
        if not found:
            is_on = site.status().settings.history == "all"
            why = "in the last 30 days" if is_on else "yet; run `spamnb settings --history all`"
            raise InputError(f"no verdict on that Message-ID was recorded {why}")
    return ERROR if failed else 0


@command.command("clear-history")
@_users
@options.model
def clear_history(users: Path, model: str) -> int:
    """Erase the site's history and every user's.

    `spamnb settings --history off` on the site's model stops them all, but erases only its own.

    \b
    Example:
      spamnb users clear-history
    """

    def clear(location: Path | str) -> None:
        with SpamFilter(location) as spam_filter:
            spam_filter.history.erase()

    options.check_model(model)
    folders = _models_in(users)
    clear(model)
    return ERROR if _each(folders, clear) else 0


@command.command()
@click.argument("folder", type=_FOLDER)
@_users
@options.model
def backup(folder: Path, users: Path, model: str) -> int:
    """Export the site's model and every user's into FOLDER, while the daemon runs.

    A model that cannot be read keeps its earlier backup. The others are exported, and the status
    is 3.

    \b
    Example:
      spamnb users backup /var/backups/spamnb
    """

    def export(file: Path) -> None:
        with replacing_export(file) as output:
            export_model(models[file], output)

    options.check_model(model)
    models = {folder / "users" / f"{each.name}{_SUFFIX}": str(each) for each in _models_in(users)}
    if (ledger := open_database(model).file) is None or ledger.exists():
        models = {folder / _SITE: model} | models
    for each in (folder, folder / "users"):
        each.mkdir(mode=0o700, exist_ok=True)
    failed = _each(models, export)
    click.echo(f"{len(models) - failed} of {len(models)} models exported")
    return ERROR if failed else 0


@command.command()
@click.argument("folder", type=_FOLDER)
@_users
@options.model
def restore(folder: Path, users: Path, model: str) -> int:
    """Import all the models that `backup` wrote into FOLDER.

    A missing model becomes an exact copy. One that is there keeps its mail, and gains the rest.

    \b
    Example:
      spamnb users restore /var/backups/spamnb
    """

    def load(file: Path) -> None:
        is_site = file.parent == folder
        with file.open("rb") as source:
            import_model(model if is_site else users / file.stem, source, str(file))
        if not is_site:
            with SpamFilter(users / file.stem, site=site) as own:
                own.remember_site()

    of_site, of_users = [*folder.glob(_SITE)], sorted(folder.glob(f"users/[!.]*{_SUFFIX}"))
    if not (count := len(of_site) + len(of_users)):
        raise InputError(f"{folder} holds no backup; name a folder that `users backup` wrote")
    users.mkdir(mode=0o700, parents=True, exist_ok=True)
    failed = _each(of_site, load)
    with SpamFilter(model) as site:
        failed += _each(of_users, load)
    click.echo(f"{count - failed} of {count} models imported")
    return ERROR if failed else 0


def _models_in(users: Path) -> list[Path]:
    """Links are left out, since the daemon never follows one."""
    if not users.is_dir():
        raise InputError(f"there is no folder {users}; check --users")
    return [
        folder
        for folder in sorted(users.iterdir())
        if folder.is_dir()
        and not folder.is_symlink()
        and (not os.access(folder, os.X_OK) or (folder / LEDGER).exists())
    ]


def _each(paths: Iterable[Path], act: Callable[[Path], None]) -> int:
    """Go on after an error, so that one model cannot hold up the rest. Return how many failed."""
    failed = 0
    for each in paths:
        try:
            act(each)
        except (SpamnbError, OSError) as error:
            warn(f"{each.name}: {error}")
            failed += 1
    return failed
