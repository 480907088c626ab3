"""spamnb setup"""

import click

from spamnb.cli import options
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.setup import removal, steps
from spamnb.cli.setup.dialogue import Dialogue
from spamnb.cli.terminal import warn
from spamnb.filter import SpamFilter
from spamnb.mail.sources.imap.logins import Login


@click.command("setup")
@click.argument("source", type=options.PLACE, required=False)
@click.option("--yes", "-y", is_flag=True, help="Take every default, and install no service.")
@click.option("--move/--no-move", default=None, help="File spam in Junk, or not, without asking.")
@click.option("--sort/--no-sort", default=None, help="File ham in your own folders too, or stop.")
@click.option("--password-command", metavar="COMMAND", help="A command that prints the password.")
@click.option("--token-command", metavar="COMMAND", help="A command that prints an OAuth token.")
@click.option("--remove", is_flag=True, help="Undo the setup of SOURCE, or of every account.")
@options.model
def command(
    source: str | None,
    yes: bool,
    move: bool | None,
    sort: bool | None,
    password_command: str | None,
    token_command: str | None,
    remove: bool,
    model: str,
) -> int:
    """Set up filtering for a mail account, step by step.

    SOURCE is an email address, an IMAP URL or a mail folder. With none, it looks for your mail.
    It asks before it moves mail or installs a service, and keeps a password only in the system
    keyring. Run it again to add an account, to give a new password, or to change your answers.

    \b
    Example:
      spamnb setup ann@example.org
      spamnb setup imaps://ann@mail.example.org --password-command 'pass show mail' --yes
    """
    if password_command and token_command:
        raise click.UsageError("--password-command and --token-command do not go together.")
    secret_command = password_command or token_command
    if remove and (secret_command or move is not None or sort is not None):
        raise click.UsageError("--remove takes no option but --yes and --model.")
    login = Login(secret_command, is_token=bool(token_command)) if secret_command else None
    options.check_model(model, may_be_created=not remove)
    try:
        with SpamFilter(model) as spam_filter:
            if remove:
                return removal.remove(spam_filter, Dialogue(yes), source)
            return steps.set_up(spam_filter, Dialogue(yes), source, login, move, sort)
    except (click.Abort, KeyboardInterrupt):
        click.echo(err=True)
        hint = "" if yes or Dialogue.has_terminal() else ", with --yes if nobody can answer"
        warn(f"stopped; run the same command to go on{hint}")
        return ERROR
