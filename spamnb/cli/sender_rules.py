"""What `allow` and `block` share."""

from collections.abc import Sequence

import click

from spamnb.cli import options
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.filter.rules import Action, pattern_of
from spamnb.mail import address_book
from spamnb.mail.addresses import Address
from spamnb.mail.sender import Sender
from spamnb.text.printable import printable

# These would pass for domains, though none is a top-level domain.
_OTHER_FILES = (".eml", ".emlx", ".msg", ".mbox", ".ldif", ".xls", ".xlsx", ".json")

senders = click.argument("senders", type=options.PLACE, nargs=-1, metavar="[ADDRESS|DOMAIN]...")
remove = click.option("--remove", is_flag=True, help="Remove these rules.")


def run(action: Action, senders: Sequence[str], remove: bool, model: str) -> None:
    if remove and not senders:
        raise click.UsageError("--remove needs an address or a domain.")
    for name in senders:
        if name.lower().endswith(_OTHER_FILES):
            raise InputError(
                f"{name} is a file of a kind that `{action}` does not read; give the sender's "
                "address or domain, or an address book as .vcf or .csv"
            )
    books = [each for each in senders if _is_file_name(each)]
    named = [pattern_of(each) for each in senders if each not in books]
    listed = [pattern for book in books for pattern in _patterns_in(book)]
    options.check_model(model, may_be_created=bool(senders) and not remove)
    description = " ".join([action, *["--remove"] * remove, *senders])[:200]
    with SpamFilter(model) as spam_filter, spam_filter.undo.recording(description):
        rules = spam_filter.rules
        if not senders:
            if patterns := [rule.pattern for rule in rules.list(action)]:
                click.echo("\n".join(map(printable, patterns)))
        elif remove:
            present = {rule.pattern for rule in rules.list(action)}
            if missing := [pattern for pattern in named if pattern not in present]:
                raise InputError(f"{missing[0]} is not on the list; `spamnb {action}` shows it")
            click.echo(f"{len(rules.remove(named + listed, action))} removed")
        else:
            wanted = {*named, *_without_exceptions(spam_filter, action, listed)}
            new = rules.allow(wanted) if action == "allow" else rules.block(wanted)
            known = f", {len(wanted) - len(new)} already" if len(wanted) > len(new) else ""
            click.echo(f"{len(new)} {action}ed{known}")
            _warn_of_risks(spam_filter, action, named)


def _warn_of_risks(spam_filter: SpamFilter, action: Action, named: list[str]) -> None:
    domains = [pattern for pattern in named if "@" not in pattern]
    for domain in filter(_is_public_provider, domains):
        warn(f"anyone can have an address at {domain}, so this {action}s them all")
    if action == "allow":
        for address in spam_filter.own_addresses_among(named):
            warn(f"{address} is your own address, which spammers forge; `spamnb undo` removes it")
    elif domains and (wanted := spam_filter.rules.wanted_senders_blocked(domains)):
        some = ", ".join(wanted[:3]) + " and others" * (len(wanted) > 3)
        warn(f"this blocks senders of your good mail: {printable(some)}; `spamnb undo` removes it")


def _is_file_name(argument: str) -> bool:
    """Decided by spelling alone: a domain stays a domain even if a folder has that name."""
    is_path = "/" in argument and "@" not in argument.partition("/")[0] and "://" not in argument
    return is_path or argument.lower().endswith(address_book.SUFFIXES)


def _patterns_in(book: str) -> list[str]:
    """Only whole addresses: a contact's half-typed "@example.org" must not cover a domain."""
    patterns = []
    for address in address_book.read_addresses(book):
        try:
            pattern = pattern_of(address)
        except InputError:
            pattern = ""
        if "@" in pattern and "\ufffd" not in address:
            patterns.append(pattern)
        else:
            warn(f"left out {address[:100]!r} in {book}: it is not an address")
    return patterns


def _without_exceptions(spam_filter: SpamFilter, action: Action, listed: list[str]) -> list[str]:
    """A list does not overrule a rule, nor cover the user's own address, which spammers forge."""
    own = spam_filter.own_addresses_among(listed)
    opposed = {rule.pattern: rule for rule in spam_filter.rules.list() if rule.action != action}
    kept = []
    for pattern in dict.fromkeys(listed):
        if pattern in opposed:
            warn(f"left out {pattern}: {opposed[pattern].reason}")
        elif pattern in own:
            warn(f"left out {pattern}: it is your own address")
        else:
            kept.append(pattern)
    return kept


def _is_public_provider(pattern: str) -> bool:
    sender = Sender(Address(b"", b"@" + pattern.encode()), {}, b"")
    return sender.is_at_public_provider
