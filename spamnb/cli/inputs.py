"""Reading a command's sources, and keeping count of what could not be read."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

import click

from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.options import check_stdin_once
from spamnb.cli.terminal import warn
from spamnb.errors import InputError
from spamnb.mail.binary import why_not_mail
from spamnb.mail.sources import check_one_host, check_source, is_imap, read_source
from spamnb.mail.sources.messages import RawMessage, Unreadable
from spamnb.text.printable import printable

if TYPE_CHECKING:
    from spamnb.mail.sources.labelled import Labelled, LabelName

Item = TypeVar("Item")


class Inputs:
    """What goes wrong with one source or message is reported, and the others are still read."""

    def __init__(self) -> None:
        self.unreadable = 0  # messages
        self.failed = 0  # whole sources
        self._overrides: Counter[str] = Counter()  # by reason

    @property
    def status(self) -> int:
        return ERROR if self.unreadable or self.failed else 0

    def summary_lines(self) -> list[str]:
        """How many messages were left out or relabelled because of their flags, and why."""
        return [f"{count} {what}" for what, count in sorted(self._overrides.items())]

    def mail(self, sources: Sequence[str]) -> Iterator[RawMessage]:
        """The messages of these sources. A missing one is an error before any is read."""
        _check(sources)
        return chain.from_iterable(self._readable(read_source(source)) for source in sources)

    def labelled(
        self,
        spam: Sequence[str],
        ham: Sequence[str],
        index: Sequence[str],
        csv: Sequence[str],
        *,
        by_date: bool = False,
        unwrap: bool = False,
    ) -> Iterator["Labelled"]:
        if not (spam or ham or index or csv):
            raise click.UsageError("Name some mail with --spam, --ham, --index or --csv.")
        check_stdin_once([*spam, *ham])
        for source in spam:
            if os.path.realpath(source) in map(os.path.realpath, ham) and not is_imap(source):
                raise click.UsageError(f"{printable(source)} is given as both spam and ham.")
        from spamnb.mail.sources.labelled import merge_by_date, read_csv, read_index
        from spamnb.mail.sources.overrides import without_ham_given_as_spam

        _check([*spam, *ham])
        lists = [*map(read_index, index), *map(read_csv, csv)]
        listed: Iterator[Labelled] = chain.from_iterable(map(self._readable, lists))
        mail: Iterator[Labelled] = chain(
            self._with_labels(spam, "spam"), self._with_labels(ham, "ham")
        )
        if unwrap:
            mail, listed = self._unwrapped(mail), self._unwrapped(listed)
        if ham:
            mail = without_ham_given_as_spam(mail, self._overrides)
        return chain(merge_by_date(mail) if by_date else mail, listed)

    def _with_labels(self, sources: Sequence[str], label: "LabelName") -> Iterator["Labelled"]:
        from spamnb.mail.sources.overrides import labelled_by_flags

        for source in sources:
            mail = self._readable(read_source(source))
            yield from self._readable(labelled_by_flags(source, mail, label, self._overrides))

    def _unwrapped(self, wrappers: Iterable["Labelled"]) -> Iterator["Labelled"]:
        from spamnb.mail.forwarded import attached_messages

        for wrapper in wrappers:
            messages = attached_messages(wrapper.raw)
            attached = [replace(wrapper, raw=raw) for raw in messages if not why_not_mail(raw)]
            missing = Unreadable(wrapper.origin, "no message is attached to it")
            yield from self._readable(attached or [missing])

    def _readable(self, items: Iterable[Item | Unreadable]) -> Iterator[Item]:
        try:
            for item in items:
                if isinstance(item, Unreadable):
                    self.unreadable += 1
                    warn(f"cannot read {item.origin}: {item.reason}")
                else:
                    yield item
        except InputError as error:
            self.failed += 1
            warn(str(error))


def _check(sources: Sequence[str]) -> None:
    check_one_host(sources)
    for source in sources:
        check_source(source)
