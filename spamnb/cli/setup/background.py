"""Offering to keep sync running, or saying how to."""

import shlex
from collections.abc import Sequence

from spamnb.cli.setup.dialogue import Dialogue, say
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.mail.sources import is_imap
from spamnb.mail.sources.imap import logins
from spamnb.mail.sources.imap.url import ImapUrl
from spamnb.setup.service import Service, SystemdUnit, service_for, sync_command
from spamnb.store.storage import Storage


def restart(service: Service) -> None:
    """Restart the service, since a running one never retries a login that was refused."""
    try:
        service.install()
    except InputError as error:
        warn(f"the service was not restarted: {error}")
    else:
        say(f"Restarted the service, {service.name}.")


def offer_service(storage: Storage, dialogue: Dialogue, accounts: Sequence[str]) -> None:
    say("")
    service = service_for(storage.location)
    urls = [ImapUrl.parse(each) for each in accounts if is_imap(each)]
    if unsaved := [url for url in urls if not logins.saved(url)]:
        say("It cannot keep running by itself without a saved login. To give it one:")
        say(
            *(
                f"  spamnb setup {shlex.quote(str(url))} --password-command COMMAND"
                for url in unsaved
            )
        )
        return
    question = f"Keep it running in the background, as {service.kind}?"
    if (
        not dialogue.takes_defaults
        and service.is_manager_running()
        and dialogue.confirm(question, True)
    ):
        try:
            service.install()
        except InputError as error:
            warn(f"the service was not installed: {error}")
        else:
            say(f"Installed and started {service.path}")
            if isinstance(service, SystemdUnit):
                say("It runs while you are logged in. On a server, run: loginctl enable-linger")
            return
    say("Nothing runs by itself yet. Leave `spamnb sync --watch` running.")
    if all(login and login.command for login in map(logins.saved, urls)):  # cron has no keyring
        command = shlex.join(sync_command(storage.location)).replace("%", r"\%")
        say("Or add this line with `crontab -e`:", f"  */10 * * * * {command}")
