"""Allowed and blocked senders.

The rules are a setting of the model, so they reach every process and export as the thresholds do.
Each is a line: + to allow or - to block, and then an address or a domain.
"""

import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Literal, NamedTuple

from spamnb.engine.training import Trainer, training
from spamnb.errors import InputError, LimitError
from spamnb.filter.labels import HAM
from spamnb.mail.addresses import addresses_in
from spamnb.mail.sender import Sender
from spamnb.store.replica import Replica
from spamnb.store.settings import Settings

if TYPE_CHECKING:
    from spamnb.store.journal import Edit

Action = Literal["allow", "block"]

MAX_RULES = 20_000
_ACTIONS: dict[str, Action] = {"+": "allow", "-": "block"}
_SIGNS = {action: sign for sign, action in _ACTIONS.items()}
_MAILBOX = r"""[^\s<>()",;:@*\\]{1,64}"""
_DOMAIN = r"(?:[a-z\d_][a-z\d_-]{0,62}\.)*[a-z][a-z\d-]{1,62}"


class Rule(NamedTuple):
    action: Action
    pattern: str  # an address, or a domain with its subdomains

    @property
    def reason(self) -> str:
        return f"you {self.action} {self.pattern}"


class Rules:
    """`SpamFilter.rules`: the senders whose mail is always ham, or always spam.

    >>> from spamnb import SpamFilter
    >>> with SpamFilter() as spam_filter:
    ...     spam_filter.rules.block("Shop.Example")
    ...     spam_filter.classify("From: news@mail.shop.example\\n\\nHello").label
    [Rule(action='block', pattern='shop.example')]
    'spam'
    """

    def __init__(self, model: Replica) -> None:
        self._model = model

    def allow(self, senders: str | Iterable[str]) -> Sequence[Rule]:
        """Allow addresses or domains, in place of any block. Return the rules that are new."""
        return self._set("allow", senders)

    def block(self, senders: str | Iterable[str]) -> Sequence[Rule]:
        """Block addresses or domains, in place of any allow. Return the rules that are new."""
        return self._set("block", senders)

    def remove(self, senders: str | Iterable[str], action: Action | None = None) -> Sequence[Rule]:
        """Remove the rules for exactly these, or only those with one action. Return them."""
        patterns = _patterns(senders)
        with training(self._model) as trainer:
            rules = dict(rules_in(trainer.state.settings))
            found = [each for each in patterns if each in rules and action in (None, rules[each])]
            removed = [Rule(rules.pop(pattern), pattern) for pattern in found]
            save(trainer, rules)
        return removed

    def list(self, action: Action | None = None) -> Sequence[Rule]:
        """This model's own rules, in alphabetical order."""
        rules = rules_in(self._model.current().settings)
        return [Rule(each, pattern) for pattern, each in rules.items() if action in (None, each)]

    def match(self, address: str) -> Rule | None:
        """This model's most specific rule for an address."""
        return match([rules_in(self._model.current().settings)], address.lower().encode())

    def wanted_senders_blocked(self, patterns: Container[str]) -> Sequence[str]:
        """Senders of learnt ham whom one of these rules blocks, from a sample of that ham."""
        from spamnb.filter.profiling import sample_of

        with self._model.reading() as state:
            ham = sample_of(self._model, state.index.entries, HAM)
        senders = dict.fromkeys(Sender.of(excerpt).author.address for excerpt in ham)
        found = {sender: match([rules_in(state.settings)], sender) for sender in senders}
        return [
            sender.decode(errors="replace")
            for sender, rule in found.items()
            if rule and rule.action == "block" and rule.pattern in patterns
        ]

    def _set(self, action: Action, senders: str | Iterable[str]) -> Sequence[Rule]:
        patterns = _patterns(senders)
        with training(self._model) as trainer:
            rules = rules_in(trainer.state.settings)
            save(trainer, {**rules, **dict.fromkeys(patterns, action)})
        return [Rule(action, pattern) for pattern in patterns if rules.get(pattern) != action]


def rules_in(settings: Settings) -> Mapping[str, Action]:
    """The action for each pattern."""
    return _parsed(settings.rules)


def save(trainer: Trainer, rules: Mapping[str, Action]) -> None:
    if len(rules) > MAX_RULES:
        raise LimitError(
            f"that would make {len(rules):,} rules, and a model can have {MAX_RULES:,}; "
            "name whole domains, or remove some rules"
        )
    trainer.configure(rules="\n".join(_SIGNS[rules[each]] + each for each in sorted(rules)))


def match(rule_sets: Sequence[Mapping[str, Action]], address: bytes) -> Rule | None:
    """The most specific rule for an address in lower case. Of two alike, the earlier set's."""
    mailbox, at, host = address.decode(errors="replace").rpartition("@")
    if not at:
        return None
    labels = _ascii(host).split(".")
    domains = [".".join(labels[start:]) for start in range(len(labels))]
    for pattern in (f"{mailbox.lower()}@{domains[0]}", *domains[:-1], f".{domains[-1]}"):
        for rules in rule_sets:
            if pattern in rules:
                return Rule(rules[pattern], pattern)
    return None


def pattern_of(sender: str) -> str:
    """An address or a domain as a rule holds it. A top-level domain keeps a dot in front.

    >>> [*map(pattern_of, ["Ann <Ann@Example.org>", "*@bücher.example", "*.zip"])]
    ['ann@example.org', 'xn--bcher-kva.example', '.zip']
    """
    text = sender.strip().lower().removeprefix("mailto:")
    if "<" in text and len(found := addresses_in(text.encode(errors="replace"))) == 1:
        text = found[0].address.decode(errors="replace")
    mailbox, at, host = text.rpartition("@")
    domain = _ascii(host.removeprefix("*.").removeprefix("."))
    if re.fullmatch(_DOMAIN, domain) and len(domain) < 254:
        if at and "." in domain and re.fullmatch(_MAILBOX, mailbox) and mailbox.isprintable():
            return f"{mailbox}@{domain}"
        if mailbox in ("", "*") and "." in domain:
            return domain
        if not at and host.startswith((".", "*.")):
            return f".{domain}"
    raise InputError(
        f"{sender[:100]!r} is not an address or a domain; "
        "write one like ann@example.org, or example.org for a domain and its subdomains"
    )


def edits_between(before: Settings, after: Settings) -> Iterator["Edit"]:
    from spamnb.store.journal import Edit

    old, new = rules_in(before), rules_in(after)
    for pattern in {pattern for pattern, _ in old.items() ^ new.items()}:
        was, becomes = (rules.get(pattern, "").encode() for rules in (old, new))
        yield Edit("rule", was, becomes, name=pattern)


def revert(trainer: Trainer, edits: Iterable["Edit"]) -> None:
    """Take back the edits that still stand."""
    rules = dict(rules_in(trainer.state.settings))
    for edit in edits:
        if rules.get(edit.name, "").encode() == edit.new:
            rules.pop(edit.name, None)
            if edit.old:
                rules[edit.name] = "allow" if edit.old == b"allow" else "block"
    save(trainer, rules)


def _patterns(senders: str | Iterable[str]) -> list[str]:
    return [*dict.fromkeys(map(pattern_of, [senders] if isinstance(senders, str) else senders))]


def _ascii(host: str) -> str:
    """A host name as the DNS has it, so that both spellings of an international one match."""
    host = host.removesuffix(".")
    if not host.isascii():
        with suppress(UnicodeError):
            return host.encode("idna").decode()
    return host


@lru_cache(maxsize=16)
def _parsed(text: str) -> Mapping[str, Action]:
    return {line[1:]: _ACTIONS[line[0]] for line in text.split("\n") if line[:1] in _ACTIONS}
