"""One run: see what changed, learn what has become a label, then file what is new.

The work follows from the stored state alone, so the next run completes one that was killed.
"""

import time
from collections.abc import Sequence

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.sync.filing import file_spam
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.labelling import vetting
from spamnb.sync.labelling.labeller import Labeller
from spamnb.sync.labelling.rescues import NearbyFolders
from spamnb.sync.labelling.sent import learn_sent
from spamnb.sync.report import SyncReport
from spamnb.sync.sorting.folders import sorting_folders
from spamnb.sync.sorting.sorter import Sorter
from spamnb.sync.state.plan import DAY, MOSTLY_SPAM
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import Contents, FolderView

_RETENTION_SECONDS = 90 * DAY  # a vanished message's state is kept, in case it leaves Trash


class SyncRun:
    def __init__(
        self,
        spam_filter: SpamFilter,
        store: SyncStore,
        mailboxes: Mailboxes,
        views: Sequence[FolderView],
        report: SyncReport,
    ) -> None:
        self.filter, self.store, self.mailboxes, self.report = spam_filter, store, mailboxes, report
        self.views, self.plan, self.messages = list(views), store.plan, store.messages
        self.now = int(time.time())

    def is_needed(self, junk_of: dict[FolderView, FolderView], to_sort: list[str]) -> bool:
        plan = self.plan
        is_due = plan.waiting > 0 and plan.oldest <= self.now - plan.wait
        has_changed = any(view.changed for view in self.views) or not self.store.plan_is_saved()
        is_due |= any(account not in plan.sorted_accounts for account in to_sort)
        return is_due or has_changed or any(each.source not in plan.filed for each in junk_of)

    def execute(self, junk_of: dict[FolderView, FolderView], to_sort: list[str]) -> None:
        """`junk_of` says where each inbox's new spam is filed, and `to_sort` lists accounts."""
        self.store.load_messages()
        self.plan.sorted_accounts = []
        for view in self.views:
            view.refresh(self.store.copies[view.source])
        self._label()
        for view in self._in_role("sent"):
            self.report.sent += learn_sent(self.filter, self.store, view)
        self._find_rescues()
        for inbox, junk in junk_of.items():
            self.report.filed += file_spam(self.filter, self.store, inbox, junk, self.now)
        if to_sort and self._sort(to_sort):
            self.plan.sorted_accounts = to_sort

        self._update_states()
        self.plan.filed, self.plan.last_run = [inbox.source for inbox in junk_of], self.now
        self.plan.paused = self.mailboxes.pauses(self.plan.paused)
        for view in self.views:
            view.finish()
        self.store.save()

    def _in_role(self, role: str) -> list[FolderView]:
        return [view for view in self.views if view.followed.role == role]

    def _label(self) -> None:
        """Label the ham and the spam. Junk is read first, to recognise mail that is in both."""
        ham, spam = self._in_role("ham"), self._in_role("spam")
        labeller = Labeller(self.filter, self.store, self.report, self.now)
        for view in spam:
            for message in view.read(view.new_keys()):
                view.cache(message)
        in_spam, unvetted = Contents(spam), [view for view in ham if not view.followed.is_vetted]
        for view in ham:
            if view.followed.is_vetted:
                labeller.label(view, in_spam, ham)
        in_ham = Contents(ham)
        for view in spam:
            labeller.label(view, in_ham, ham)
        for view in unvetted:  # last, when the model is best able to vet them
            if self._passes_vetting(view):
                labeller.label(view, in_spam, ham)

    def _passes_vetting(self, view: FolderView) -> bool:
        """Whether a discovered folder may be learnt as ham. One that is mostly spam is dropped."""
        if len(view.listing) < vetting.MIN_MESSAGES:
            return True
        sample = []
        for message in view.read([*view.listing][-vetting.SAMPLE_SIZE :]):
            view.cache(message)
            sample.append(message.raw)
        if vetting.is_mostly_spam(self.filter, sample):
            del self.plan.folders[view.source], self.store.copies[view.source]
            self.plan.left_out[view.source] = MOSTLY_SPAM
            self.report.new_folders.append(view.source)
            self.views.remove(view)
            return False
        view.followed.is_vetted = len(sample) >= vetting.MIN_MESSAGES
        return view.followed.is_vetted or view.is_read_whole

    def _find_rescues(self) -> None:
        present = Contents(self.views).deliveries
        missing = {
            delivery
            for delivery, state in self.messages.items()
            if state.in_junk and not state.gone_since and delivery not in present
        }
        if missing and (junk := [view.source for view in self._in_role("spam") if not view.failed]):
            nearby = NearbyFolders(self.store, self.mailboxes, junk)
            if rescued := nearby.learn_rescues(self.filter, missing, self.now):
                self.report.corrected += rescued
                self.plan.last_correction = self.now
            nearby.record_erased(missing)

    def _sort(self, to_sort: list[str]) -> bool:
        """Return whether all the new mail was seen."""
        views = [view for view in self.views if self.plan.account_of(view.source) in to_sort]
        try:
            accounts = sorting_folders(views, self.mailboxes)
        except InputError as error:  # what the run has learnt is still to be saved
            self.report.errors.folders.append(str(error))
            return False
        done = [
            Sorter(self.filter, self.store, each, self.now).sort(self.report) for each in accounts
        ]
        return all(done) and not any(view.failed for view in views)

    def _update_states(self) -> None:
        """Record what is gone or in both classes, drop expired states, and count what waits."""
        present = Contents(self.views).deliveries
        in_ham, in_spam = Contents(self._in_role("ham")), Contents(self._in_role("spam"))
        in_both = in_ham.identities & in_spam.identities
        cutoff, waiting = self.now - self.plan.wait, []
        for delivery, state in list(self.messages.items()):
            if delivery not in present:
                if not state.gone_since:
                    self.messages[delivery] = state._replace(gone_since=self.now, was_absent=True)
                elif state.gone_since < self.now - _RETENTION_SECONDS:
                    del self.messages[delivery]
            elif delivery.identity in in_both:
                self.messages[delivery] = state._replace(gone_since=0, was_absent=True)
            else:
                if state.gone_since or state.was_absent:
                    back = state._replace(gone_since=0, was_absent=False, was_erased=False)
                    self.messages[delivery] = back
                if state.is_waiting and state.since > cutoff:
                    waiting.append(state.since)
        self.plan.waiting, self.plan.oldest = len(waiting), min(waiting, default=0)
        self.plan.in_both = len(in_both)
