"""`Sync`: what the command uses."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.filter.judging import Verdict
from spamnb.mail.imap_url import ImapUrl
from spamnb.mail.sources import is_imap
from spamnb.sync.labels import Held, labels_of
from spamnb.sync.mailboxes import Mailboxes, drop
from spamnb.sync.memory import Memory, Plan, Role, taking_turns
from spamnb.sync.run import Report, Run
from spamnb.sync.view import Progress, Trouble, View, chunks

POLL_SECONDS = 3  # between looks at folders on disk
IDLE_SECONDS = 60  # between looks at the IMAP folders that IDLE does not cover
_SETTLING_SECONDS = 0.3  # changes come in bursts


@dataclass(frozen=True)
class Changes:
    """What is to be different in the remembered plan."""

    follow: Mapping[Role, Sequence[str]] = field(default_factory=dict)
    drop: Sequence[str] = ()
    wait: float | None = None  # seconds


class Sync:
    def __init__(
        self, spam_filter: SpamFilter, mailboxes: Mailboxes, progress: Progress | None = None
    ) -> None:
        self.filter, self.mailboxes, self.progress = spam_filter, mailboxes, progress
        self.ledger = spam_filter.model.ledger

    def plan(self) -> Plan:
        return Memory(self.ledger).plan

    def run(self, changes: Changes, move: bool = False) -> Report:
        """Learn what has changed in the folders. With `move`, also file new spam in Junk."""
        report = Report()
        self.mailboxes.try_again()
        with taking_turns(self.ledger):
            memory = self._memory(changes)
            views = self._views(memory.plan, report.trouble)
            junk_of = _destinations(views) if move else {}
            run = Run(self.filter, memory, views, report)
            if run.is_needed(move):
                run.go(junk_of)
        return report

    def disagreements(self, changes: Changes, trouble: Trouble) -> Iterator[tuple[str, Verdict]]:
        """The ham in spam folders and the spam in ham folders, by origin. Nothing is stored."""
        memory = self._memory(changes)
        memory.load_progress()
        for view in self._views(memory.plan, trouble):
            if view.followed.role == "sent":
                continue
            new = view.refresh(memory.copies[view.source])
            held = labels_of(self.filter.model, [each.identity for each in view.copies.values()])
            agreed = Held(view.spam, by_person=True)  # such a message always gets that verdict
            keys = [key for key, each in view.copies.items() if held.get(each.identity) != agreed]
            for chunk in chunks(view.read(keys + new)):
                verdicts = self.filter.classify_many(copy.mail.raw for copy in chunk)
                for copy, verdict in zip(chunk, verdicts, strict=True):
                    if verdict.label == ("ham" if view.spam else "spam"):
                        yield copy.mail.origin, verdict

    def watch(self) -> Iterator[None]:
        """Yield, for ever, whenever a folder may have changed.

        IDLE is on the first IMAP ham folder, where both new mail and corrections show. It has a
        connection of its own, and goes on while the caller works, so no change falls in a gap.
        """
        folders = self.plan().folders
        remote = [source for source in folders if is_imap(source)]
        inbox = next((source for source in remote if folders[source].role == "ham"), None)
        if inbox is None:
            while True:
                time.sleep(IDLE_SECONDS if remote else POLL_SECONDS)
                yield

        from spamnb.mail.imap import Account

        url, pause = ImapUrl.parse(inbox), POLL_SECONDS
        with Account(url) as account:
            while True:
                idling, account.failure = False, ""
                with suppress(InputError):  # a server that is down is reported by the run
                    account.start_idling(url)
                    idling, pause = True, POLL_SECONDS
                yield
                if idling:
                    account.finish_idling(IDLE_SECONDS)
                    time.sleep(_SETTLING_SECONDS)
                else:
                    account.close()
                    time.sleep(pause)
                    pause = min(2 * pause, IDLE_SECONDS)

    def _memory(self, changes: Changes) -> Memory:
        memory = Memory(self.ledger)
        plan = memory.plan
        drop(plan, changes.drop)
        self.mailboxes.follow(plan, changes.follow)
        if changes.wait is not None:
            plan.wait = changes.wait
        if not (plan.folders or changes.drop):
            raise InputError("no folders are followed yet; name them with --ham and --spam")
        return memory

    def _views(self, plan: Plan, trouble: Trouble) -> list[View]:
        return [
            View(source, followed, self.mailboxes, trouble, self.progress)
            for source, followed in plan.folders.items()
        ]


def _destinations(views: Sequence[View]) -> dict[View, View]:
    """For each ham folder, the first spam folder that its mail can be moved to."""
    working = [view for view in views if not view.failed]
    junk_of = {
        ham: junk
        for junk in reversed(working)
        for ham in working
        if ham.followed.role == "ham" and junk.spam and ham.folder.can_move_to(junk.folder)
    }
    if not junk_of and len(working) == len(views):
        raise InputError(
            "--move needs a ham and a spam folder in one IMAP account whose server has MOVE, "
            "or two Maildirs on one file system"
        )
    return junk_of
