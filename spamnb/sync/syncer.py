"""`Syncer`: the entry point of this package."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

from spamnb.errors import InputError, ModelError
from spamnb.filter import Label, Origin, SpamFilter, Verdict
from spamnb.sync import health, plan_edits, planning
from spamnb.sync.filing import destinations
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.labelling import recheck
from spamnb.sync.report import SyncErrors, SyncReport
from spamnb.sync.run import SyncRun
from spamnb.sync.state.locking import exclusive_run
from spamnb.sync.state.plan import Role, SyncPlan
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import Cache, FolderView, Progress, classified

FEATURE_CACHE_BYTES = 20_000_000  # sync runs unattended, where memory matters more than time


@dataclass(frozen=True)
class PlanChanges:
    """The changes to the stored plan that the user asks for."""

    follow: Mapping[Role, Sequence[str]] = field(default_factory=dict)
    drop: Sequence[str] = ()
    wait: float | None = None  # seconds
    accounts: Sequence[str] = ()
    shows_upgrade_notice: bool = False  # this run shows it, so later ones need not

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

    def run(self, changes: PlanChanges, move: bool = False) -> SyncReport:
        """Learn what has changed in the folders. With `move`, also file new spam in Junk."""
        report = SyncReport()
        with (
            exclusive_run(self.filter.storage),
            self._recording_health(changes, report),
            self.filter.undo.recording("sync") as recording,
        ):
            store = self._open_store(changes, report)
            views = self._views(store.plan, report.errors)
            junk_of = destinations(views) if move else {}
            store.plan.paused = self.mailboxes.pauses(store.plan.paused)
            if changes.names_folders:
                recording.add(plan_edits.edits_between(self.plan(), store.plan))
            run = SyncRun(self.filter, store, self.mailboxes, views, report)
            if run.is_needed(move):
                run.execute(junk_of)
        return report

    def disagreements(
        self, changes: PlanChanges, errors: SyncErrors
    ) -> Iterator[tuple[str, Verdict]]:
        """The ham in spam folders and the spam in ham folders, by origin. Nothing is stored."""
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
                    yield message.origin, verdict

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
        planning.follow(plan, self.mailboxes, changes.accounts, changes.follow, changes.drop)
        for account in (account for account in known if account in plan.accounts):
            try:
                report.new_folders += planning.refresh(plan, self.mailboxes, account)
            except InputError as error:
                report.errors.add(account, error)
        if changes.wait is not None:
            plan.wait = changes.wait
        plan.is_upgraded &= not changes.shows_upgrade_notice
        if not (plan.folders or plan.accounts or changes.drop):
            raise InputError("no folders are followed yet; name an account, or --ham and --spam")
        return store

    def _views(self, plan: SyncPlan, errors: SyncErrors) -> list[FolderView]:
        cache = Cache()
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
