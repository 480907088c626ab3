"""From what a person types, or picks from a list, to the account to follow."""

import os
import re
from dataclasses import replace
from pathlib import Path

from spamnb.cli.setup.dialogue import Dialogue, say
from spamnb.errors import InputError
from spamnb.mail.sources import check_source, is_imap
from spamnb.mail.sources.imap.url import STARTTLS_PORT, ImapUrl, is_valid_name
from spamnb.setup import providers
from spamnb.setup.local_mail import find_mail
from spamnb.sync.folders.mailboxes import full_name
from spamnb.sync.health import Health

_ADDRESS = re.compile(r"[^\s@:/]+@[\w.-]+\.\w+")
_SERVER = re.compile(r"[\w.-]+(:\d+)?")


def choose_account(dialogue: Dialogue, health: Health, source: str | None) -> str:
    """An IMAP account's URL, or the full name of a folder."""
    followed = [each.account for each in health.accounts]
    source = source or _pick(dialogue, health)
    if is_imap(source):
        return str(ImapUrl.parse(source).account)
    path = os.path.expanduser(source)  # noqa: PTH111 (Path raises on an unknown ~user)
    if os.path.exists(path) or not ("@" in source or "://" in source):  # noqa: PTH110
        check_source(path)
        return full_name(path)
    if not (_ADDRESS.fullmatch(source) and is_valid_name(source)):  # it may hold a password
        raise InputError("that is not an email address, a mail folder or imaps://USER@HOST")
    for account in filter(is_imap, followed):
        if ImapUrl.parse(account).user.lower() == source.lower():
            return account
    return str(_account_of(dialogue, source))


def _pick(dialogue: Dialogue, health: Health) -> str:
    """Accounts that need attention come first, and then those that are not followed yet."""
    followed = {each.account: f"followed; {each.condition}" for each in health.accounts}
    unhealthy = {each.account: "" for each in health.accounts if each.condition != "ok"}
    found = find_mail(Path.home())
    if dialogue.takes_defaults:  # a password must not go to a server that nobody has named
        found = {source: note for source, note in found.items() if not is_imap(source)}
    notes = unhealthy | {name: found[name] for name in found if name not in followed} | followed
    choices = {str(number): source for number, source in enumerate(notes, 1)}
    say(*(f"{number:>3}  {source}  ({notes[source]})" for number, source in choices.items()))
    question = "Your email address, or a mail folder"
    answer = dialogue.ask(f"{question}, or a number", "1") if choices else dialogue.ask(question)
    if not answer:
        raise InputError("found no mail here; name yours, like: spamnb setup ann@example.org")
    return choices.get(answer, answer)


def _account_of(dialogue: Dialogue, address: str) -> ImapUrl:
    provider, server = providers.by_address(address), ""
    if not provider:
        domain = address.rpartition("@")[2]
        server = dialogue.ask(f"The IMAP server of {domain} (HOST[:PORT], or a name like Gmail)")
        provider = providers.by_name(server)
    if provider and not provider.host:
        raise InputError(f"{provider.name} has no IMAP; export the mail, and name its folder")
    if provider:
        return provider.account(address)
    if not _SERVER.fullmatch(server):
        raise InputError(
            "the IMAP server is needed, which your mail program's settings show; "
            f"run: spamnb setup imaps://{address}@HOST"
        )
    url = ImapUrl.parse(f"imaps://user@{server}")
    starttls = url.port in (STARTTLS_PORT, providers.BRIDGE_PORT)
    url = replace(url, user=dialogue.ask("Your user name there", address), starttls=starttls)
    return ImapUrl.parse(str(url))
