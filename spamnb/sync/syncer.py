"""`Syncer`: the entry point of this package."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from spamnb.errors import InputError, ModelError
from spamnb.filter import Label, Origin, SpamFilter, Verdict
from spamnb.filter.sorting_models import check_can_sort
from spamnb.mail.sources.messages import RawMessage
from spamnb.sync import health, plan_edits, planning
from spamnb.sync.filing import destinations, spam_to_file
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.holdout import Holdout, hold_out
from spamnb.sync.labelling import recheck
from spamnb.sync.labelling.labeller import Labeller
from spamnb.sync.report import SyncErrors, SyncReport
from spamnb.sync.run import SyncRun
from spamnb.sync.sorting.folders import sorting_folders
from spamnb.sync.sorting.sorter import Choice, Sorter
from spamnb.sync.state.locking import exclusive_run
from spamnb.sync.state.plan import Role, SyncPlan
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import FolderView, MessageCache, Progress, classified

FEATURE_CACHE_BYTES = 20_000_000  # sync runs unattended, where memory matters more than time
_NO_FOLDERS = "no folders are followed yet; run `spamnb setup`, or name an account"


@dataclass(frozen=True)
class PlanChanges:
    """The changes to the stored plan that the user asks for."""

    follow: Mapping[Role, Sequence[str]] = field(default_factory=dict)
    drop: Sequence[str] = ()
    wait: float | None = None  # seconds
    accounts: Sequence[str] = ()
    shows_upgrade_notice: bool = False  # this run shows it, so later ones need not
    filing: Mapping[str, bool] = field(default_factory=dict)  # by account
    sorting: Mapping[str, bool] = field(default_factory=dict)  # by account

    @property
    def names_folders(self) -> bool:
        return any([self.accounts, self.drop, *self.follow.values()])


class Syncer:
    def __init__(
        self, spam_filter: SpamFilter, mailboxes: Mailboxes, progress: Progress | None = None
    ) -> None:
        self.filter, self.mailboxes, self.progress = spam_filter, mailboxes, progress
        spam_filter.command = "sync"
        spam_filter.storage.limit_cache(FEATURE_CACHE_BYTES)

    def plan(self) -> SyncPlan:
        return SyncStore(self.filter.storage).plan

    def run(
        self, changes: PlanChanges, move: bool | None = None, sort: bool | None = None
    ) -> SyncReport:
        """Learn what has changed in the folders, and file new spam in Junk.

        `move` says whether to file, and `sort` whether to file new ham in the user's own folders.
        By default, both are each account's remembered choice.
        """
        if not (changes.names_folders or SyncStore.exists(self.filter.storage)):
            raise InputError(_NO_FOLDERS)  # before the lock, which would create a mistyped model
        report = SyncReport()
        with (
            exclusive_run(self.filter.storage),
            self._recording_health(changes, report),
            self.filter.undo.recording("sync") as recording,
        ):
            if sort:
                check_can_sort(self.filter.storage)
            store = self._open_store(changes, report)
            to_sort = store.plan.all_accounts() if sort else []
            if sort is None and self.filter.storage.file:  # it may have been moved to PostgreSQL
                to_sort = [each for each in store.plan.all_accounts() if each in store.plan.sorting]
            views = self._views(store.plan, report.errors)
            junk_of = destinations(views) if move else {}
            if move is None:
                junk_of = _chosen_destinations(store.plan, views, report.errors)
            store.plan.paused = self.mailboxes.pauses(store.plan.paused)
            if changes.names_folders:
                recording.add(plan_edits.edits_between(self.plan(), store.plan))
            run = SyncRun(self.filter, store, self.mailboxes, views, report)
            if run.is_needed(junk_of, to_sort):
                run.execute(junk_of, to_sort)
        return report

    def planned(self, changes: PlanChanges) -> SyncPlan:
        """The plan as these changes would leave it. Nothing is stored."""
        return self._apply(self.plan(), changes)

    def update_plan(self, changes: PlanChanges) -> None:
        """Store changes to the plan, and read no mail."""
        with exclusive_run(self.filter.storage):
            store = SyncStore(self.filter.storage)
            self._apply(store.plan, changes)
            if recording := self.filter.undo.current_recording():
                recording.add(plan_edits.edits_between(self.plan(), store.plan))
            store.load_messages()
            store.save()

    def hold_out(self, account: str) -> Holdout:
        """How the filter does on an account's newest mail, as if it had not learnt that."""
        with exclusive_run(self.filter.storage):
            store, views = self._account_views(account)
            return hold_out(self.filter, store, views)

    def would_file(self, account: str) -> list[bytes] | None:
        """The messages that filing would move now. None if the account's mail cannot be filed."""
        with exclusive_run(self.filter.storage):
            store, views = self._account_views(account)
            try:
                inboxes = destinations(views)
            except InputError:
                return None
            return [raw for inbox in inboxes for raw in spam_to_file(self.filter, store, inbox)]

    def check_sortable(self, account: str) -> None:
        """Raise an `InputError` that says why, if an account's mail cannot be sorted."""
        check_can_sort(self.filter.storage)
        with exclusive_run(self.filter.storage):
            sorting_folders(self._account_views(account)[1], self.mailboxes)

    def would_sort(self, changes: PlanChanges, errors: SyncErrors) -> Iterator[Choice]:
        """The messages that sorting would move now, and where. Nothing is stored."""
        check_can_sort(self.filter.storage)
        report, now = SyncReport(errors=errors), int(time.time())
        with exclusive_run(self.filter.storage):
            views = self._current_views(store := self._open_store(changes, report), errors)
            for folders in sorting_folders(views, self.mailboxes):
                for view in [*folders.with_ham, *folders.junk]:
                    Labeller(self.filter, store, report, now).register(view)
                yield from Sorter(self.filter, store, folders, now).preview()

    def disagreements(
        self, changes: PlanChanges, errors: SyncErrors
    ) -> Iterator[tuple[RawMessage, Verdict]]:
        """The ham in spam folders and the spam in ham folders. Nothing is stored."""
        for view in self._current_views(
            self._open_store(changes, SyncReport(errors=errors)), errors
        ):
            labels = self.filter.labels_of(copy.delivery.identity for copy in view.copies.values())
            agreed = Label(view.is_junk, Origin.PERSON)  # a person's label decides the verdict
            keys = [
                k for k, copy in view.copies.items() if labels.get(copy.delivery.identity) != agreed
            ]
            for message, verdict in classified(self.filter, view.read(keys + view.new_keys())):
                if verdict.label == ("ham" if view.is_junk else "spam"):
                    yield RawMessage(message.origin, message.raw), verdict

    def recheck(self, errors: SyncErrors, dry_run: bool) -> list[recheck.DoubtfulLabel]:
        """Find the doubtful labels of format 1, and unless it is a dry run, withdraw them."""
        with exclusive_run(self.filter.storage):
            store = self._open_store(PlanChanges(), SyncReport(errors=errors))
            doubtful = [*recheck.doubtful_labels(self.filter, self._current_views(store, errors))]
            if not dry_run:
                recheck.withdraw(self.filter, store, doubtful)
        return doubtful

    def unfollowed(self) -> dict[str, list[str]]:
        """By account: the folders that naming it would add. Errors are ignored."""
        with suppress(InputError, OSError):
            return planning.unfollowed(self.plan(), self.mailboxes)
        return {}

    @contextmanager
    def _recording_health(self, changes: PlanChanges, report: SyncReport) -> Iterator[None]:
        storage = self.filter.storage
        try:
            yield
        except Exception as error:
            if not changes.names_folders:  # a mistyped name says nothing of the followed accounts
                with suppress(ModelError):
                    plan = self.plan()
                    health.record_run(storage, plan, dict.fromkeys(plan.all_accounts(), error))
            raise
        health.record_run(storage, self.plan(), report.errors.by_source)

    def _open_store(self, changes: PlanChanges, report: SyncReport) -> SyncStore:
        store = SyncStore(self.filter.storage)
        plan = store.plan
        self.mailboxes.resume(plan.paused)
        known = list(plan.accounts)
        self._apply(plan, changes)
        for account in (account for account in known if account in plan.accounts):
            try:
                report.new_folders += planning.refresh(plan, self.mailboxes, account)
            except InputError as error:
                report.errors.add(account, error)
        if not (plan.folders or plan.accounts or changes.drop):
            raise InputError(_NO_FOLDERS)
        return store

    def _apply(self, plan: SyncPlan, changes: PlanChanges) -> SyncPlan:
        planning.follow(plan, self.mailboxes, changes.accounts, changes.follow, changes.drop)
        if changes.wait is not None:
            plan.wait = changes.wait
        plan.is_upgraded &= not changes.shows_upgrade_notice
        plan.filing |= changes.filing
        chosen = {**dict.fromkeys(plan.sorting, True), **changes.sorting}
        plan.sorting = [account for account, sorts in chosen.items() if sorts]
        return plan

    def _account_views(self, account: str) -> tuple[SyncStore, list[FolderView]]:
        store = SyncStore(self.filter.storage)
        views = self._current_views(store, SyncErrors())
        return store, [view for view in views if store.plan.account_of(view.source) == account]

    def _views(self, plan: SyncPlan, errors: SyncErrors) -> list[FolderView]:
        cache = MessageCache()
        return [
            FolderView(source, plan, self.mailboxes, errors, cache, self.progress)
            for source in plan.folders
        ]

    def _current_views(self, store: SyncStore, errors: SyncErrors) -> list[FolderView]:
        """The ham and spam folders, with their copies up to date."""
        store.load_messages()
        views = [view for view in self._views(store.plan, errors) if view.followed.role != "sent"]
        for view in views:
            view.refresh(store.copies[view.source])
        return views


def _chosen_destinations(
    plan: SyncPlan, views: Sequence[FolderView], errors: SyncErrors
) -> dict[FolderView, FolderView]:
    """An account that can no longer be filed is an error, which does not stop the learning."""
    junk_of: dict[FolderView, FolderView] = {}
    for account in (account for account, files in plan.filing.items() if files):
        try:
            junk_of |= destinations([v for v in views if plan.account_of(v.source) == account])
        except InputError:
            problem = f"cannot file spam in {account}, which lacks a followed inbox or Junk folder"
            errors.add(
                account, InputError(f"{problem}; restore it, or run `spamnb setup --no-move`")
            )
    return junk_of
