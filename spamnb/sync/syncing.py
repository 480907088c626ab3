"""`Sync`: what the command uses."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from spamnb.errors import InputError
from spamnb.filter import Label, Origin, SpamFilter, Verdict
from spamnb.sync import planning, recheck
from spamnb.sync.filing import destinations
from spamnb.sync.locking import exclusive_run
from spamnb.sync.mailboxes import Mailboxes
from spamnb.sync.plan import Plan, Role
from spamnb.sync.run import Report, Run
from spamnb.sync.state import SyncState
from spamnb.sync.view import Cache, Errors, Progress, View, chunks

FEATURE_CACHE_BYTES = 20_000_000  # sync runs unattended, where memory matters more than time


@dataclass(frozen=True)
class Changes:
    """What is to be different in the remembered plan."""

    follow: Mapping[Role, Sequence[str]] = field(default_factory=dict)
    drop: Sequence[str] = ()
    wait: float | None = None  # seconds
    accounts: Sequence[str] = ()
    is_told: bool = False  # the user is being told what is new since format 1


class Sync:
    def __init__(
        self, spam_filter: SpamFilter, mailboxes: Mailboxes, progress: Progress | None = None
    ) -> None:
        self.filter, self.mailboxes, self.progress = spam_filter, mailboxes, progress
        spam_filter.command = "sync"
        spam_filter.storage.limit_cache(FEATURE_CACHE_BYTES)

    def plan(self) -> Plan:
        return SyncState(self.filter.storage).plan

    def run(self, changes: Changes, move: bool = False) -> Report:
        """Learn what has changed in the folders. With `move`, also file new spam in Junk."""
        report = Report()
        with exclusive_run(self.filter.storage):
            state = self._state(changes, report)
            views = self._views(state.plan, report.errors)
            junk_of = destinations(views) if move else {}
            state.plan.paused = self.mailboxes.pauses(state.plan.paused)
            run = Run(self.filter, state, self.mailboxes, views, report)
            if run.is_needed(move):
                run.go(junk_of)
        return report

    def disagreements(self, changes: Changes, errors: Errors) -> Iterator[tuple[str, Verdict]]:
        """The ham in spam folders and the spam in ham folders, by origin. Nothing is stored."""
        for view in self._current_views(self._state(changes, Report(errors=errors)), errors):
            held = self.filter.labels_of(copy.delivery.identity for copy in view.copies.values())
            agreed = Label(view.is_junk, Origin.PERSON)  # such a message always gets that verdict
            keys = [
                k for k, copy in view.copies.items() if held.get(copy.delivery.identity) != agreed
            ]
            for chunk in chunks(view.read(keys + view.new_keys())):
                verdicts = self.filter.classify_many(message.mail.raw for message in chunk)
                for message, verdict in zip(chunk, verdicts, strict=True):
                    if verdict.label == ("ham" if view.is_junk else "spam"):
                        yield message.mail.origin, verdict

    def recheck(self, errors: Errors, dry_run: bool) -> list[recheck.Doubtful]:
        """Find the doubtful labels of format 1, and unless it is a dry run, withdraw them."""
        with exclusive_run(self.filter.storage):
            state = self._state(Changes(), Report(errors=errors))
            doubtful = list(
                recheck.doubtful_labels(self.filter, self._current_views(state, errors))
            )
            if not dry_run:
                recheck.withdraw(self.filter, state, doubtful)
        return doubtful

    def unfollowed(self) -> dict[str, list[str]]:
        """By account: the folders that naming it would add. As advice, it never fails."""
        with suppress(InputError, OSError):
            return planning.unfollowed(self.plan(), self.mailboxes)
        return {}

    def _state(self, changes: Changes, report: Report) -> SyncState:
        state = SyncState(self.filter.storage)
        plan = state.plan
        self.mailboxes.resume(plan.paused)
        known = list(plan.accounts)
        planning.follow(plan, self.mailboxes, changes.accounts, changes.follow, changes.drop)
        for account in (account for account in known if account in plan.accounts):
            try:
                report.new_folders += planning.refresh(plan, self.mailboxes, account)
            except InputError as error:
                report.errors.folders.append(str(error))
        if changes.wait is not None:
            plan.wait = changes.wait
        plan.is_upgraded &= not changes.is_told
        if not (plan.folders or plan.accounts or changes.drop):
            raise InputError("no folders are followed yet; name an account, or --ham and --spam")
        return state

    def _views(self, plan: Plan, errors: Errors) -> list[View]:
        cache, inboxes = Cache(), plan.inboxes()
        views = [
            View(source, followed, self.mailboxes, errors, cache, self.progress)
            for source, followed in plan.folders.items()
        ]
        for view in views:
            view.is_inbox = view.source in inboxes
        return views

    def _current_views(self, state: SyncState, errors: Errors) -> list[View]:
        """The ham and spam folders, with their copies up to date."""
        state.load_progress()
        views = [view for view in self._views(state.plan, errors) if view.followed.role != "sent"]
        for view in views:
            view.refresh(state.copies[view.source])
        return views
