"""One run: see what changed, learn what has become a label, then file what is new.

What is to be done follows from the copies and the tracks alone, so a run that is killed at any
point is completed by the next.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field

from spamnb.filter import SpamFilter
from spamnb.sync import vetting
from spamnb.sync.correspondents import learn_sent
from spamnb.sync.filing import file_spam
from spamnb.sync.labelling import Counts, Labeller, Side
from spamnb.sync.mailboxes import Mailboxes
from spamnb.sync.plan import DAY, MOSTLY_SPAM
from spamnb.sync.rescues import find_in_trash, learn_rescues
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import Delivery, Stage
from spamnb.sync.view import Errors, View

_REMEMBERED = 90 * DAY  # a message may come back from Trash, or from another unfollowed folder


@dataclass
class Report(Counts):
    sent: int = 0
    filed: int = 0
    new_folders: list[str] = field(default_factory=list)  # followed or left out from now on
    errors: Errors = field(default_factory=Errors)

    @property
    def eventful(self) -> bool:
        counts = self.learnt, self.corrected, self.provisional, self.verdicts, self.sent, self.filed
        return any(counts)


class Run:
    def __init__(
        self,
        spam_filter: SpamFilter,
        state: SyncState,
        mailboxes: Mailboxes,
        views: Sequence[View],
        report: Report,
    ) -> None:
        self.filter, self.state, self.mailboxes, self.report = spam_filter, state, mailboxes, report
        self.views, self.plan, self.tracks = list(views), state.plan, state.tracks
        self.now = int(time.time())

    def is_needed(self, move: bool) -> bool:
        plan = self.plan
        is_due = plan.waiting > 0 and plan.oldest <= self.now - plan.wait
        has_changed = any(view.changed for view in self.views) or not self.state.plan_is_saved()
        return is_due or has_changed or (move and not plan.filed)

    def go(self, junk_of: dict[View, View]) -> None:
        """`junk_of` says where each inbox's new spam is to be filed, if anywhere."""
        self.state.load_progress()
        for view in self.views:
            view.refresh(self.state.copies[view.source])
        self._label()
        for view in self._in_role("sent"):
            self.report.sent += learn_sent(self.filter, self.state, view)
        self._find_rescues()
        for inbox, junk in junk_of.items():
            self.report.filed += file_spam(self.filter, self.state, inbox, junk, self.now)

        self._sweep()
        self.plan.filed, self.plan.last_run = bool(junk_of), self.now
        self.plan.paused = self.mailboxes.pauses(self.plan.paused)
        for view in self.views:
            view.finish()
        self.state.save()

    def _in_role(self, role: str) -> list[View]:
        return [view for view in self.views if view.followed.role == role]

    def _label(self) -> None:
        """Each side is decided knowing the other. Only Junk, the smaller, may be read twice."""
        ham, spam = self._in_role("ham"), self._in_role("spam")
        labeller = Labeller(self.filter, self.state, self.report, ham, self.now)
        for view in spam:
            for message in view.read(view.new_keys()):
                view.keep(message)
        in_spam, unvetted = Side(spam), [view for view in ham if not view.followed.is_vetted]
        for view in ham:
            if view.followed.is_vetted:
                labeller.label(view, in_spam)
        in_ham = Side(ham)
        for view in spam:
            labeller.label(view, in_ham)
        for view in unvetted:  # last, when the model knows most
            if self._passes_vetting(view):
                labeller.label(view, in_spam)

    def _passes_vetting(self, view: View) -> bool:
        if len(view.listing) < vetting.MIN_MESSAGES:
            return True
        sample = []
        for message in view.read([*view.listing][-vetting.SAMPLE_SIZE :]):
            view.keep(message)
            sample.append(message.mail.raw)
        if vetting.is_mostly_spam(self.filter, sample):
            del self.plan.folders[view.source], self.state.copies[view.source]
            self.plan.left_out[view.source] = MOSTLY_SPAM
            self.report.new_folders.append(view.source)
            self.views.remove(view)
            return False
        view.followed.is_vetted = len(sample) >= vetting.MIN_MESSAGES
        return view.followed.is_vetted or view.is_read_whole

    def _present(self) -> set[Delivery]:
        return Side(self.views).deliveries

    def _find_rescues(self) -> None:
        present = self._present()
        missing = {
            delivery
            for delivery, track in self.tracks.items()
            if track.in_junk and not track.gone and delivery not in present
        }
        if missing and (junk := [view.source for view in self._in_role("spam") if not view.failed]):
            rescued = learn_rescues(
                self.filter, self.state, self.mailboxes, junk, missing, self.now
            )
            self.report.corrected += rescued
            if rescued:
                self.plan.last_correction = self.now
            self._note_erased(junk, missing)

    def _note_erased(self, junk: list[str], missing: set[Delivery]) -> None:
        """What a person marked as spam can come back from Trash, or else only from a backup."""
        tracks = self.tracks
        marked = {
            each for each in missing if tracks[each].in_junk and tracks[each].stage == Stage.SETTLED
        }
        if marked:
            for delivery in marked - find_in_trash(self.state, self.mailboxes, junk, marked):
                tracks[delivery] = tracks[delivery]._replace(was_erased=True)

    def _sweep(self) -> None:
        """Note what has gone or is on both sides, drop what is long gone, and count what waits."""
        present = self._present()
        in_both = Side(self._in_role("ham")).identities & Side(self._in_role("spam")).identities
        cutoff, waiting = self.now - self.plan.wait, []
        for delivery, track in list(self.tracks.items()):
            if delivery not in present:
                if not track.gone:
                    self.tracks[delivery] = track._replace(gone=self.now, interrupted=True)
                elif track.gone < self.now - _REMEMBERED:
                    del self.tracks[delivery]
            elif delivery.identity in in_both:
                self.tracks[delivery] = track._replace(gone=0, interrupted=True)
            elif track.gone or track.interrupted:
                self.tracks[delivery] = track._replace(gone=0, interrupted=False, was_erased=False)
            if (
                track.is_waiting
                and track.since > cutoff
                and delivery in present
                and delivery.identity not in in_both
            ):
                waiting.append(track.since)
        self.plan.waiting, self.plan.oldest = len(waiting), min(waiting, default=0)
        self.plan.in_both = len(in_both)
