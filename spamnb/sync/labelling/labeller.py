"""The loop over one folder: gather each message's facts, ask `rules` for a label, and train.

A message's status advances only after training, so the next run completes one that was killed.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from spamnb.filter import Label, Origin, SpamFilter
from spamnb.mail.arrival import arrival_time
from spamnb.sync.labelling import habits, keywords, rules
from spamnb.sync.labelling.vetting import is_junk_emptied
from spamnb.sync.report import SyncReport
from spamnb.sync.state.messages import NONE, LabelStatus, MessageState, SortStatus, keyword_code
from spamnb.sync.state.plan import DAY
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import Contents, FolderMessage, FolderView, batches, classified

_ARRIVAL_TOLERANCE_SECONDS = 3600


class _Decision(NamedTuple):
    label: Label | None
    status: LabelStatus  # what the message's status becomes
    is_correction: bool = False


class Labeller:
    def __init__(
        self, spam_filter: SpamFilter, store: SyncStore, report: SyncReport, now: int
    ) -> None:
        self.filter, self.store, self.report, self.now = spam_filter, store, report, now
        self.messages, self.plan = store.messages, store.plan
        self.cutoff = now - self.plan.wait  # mail that arrived before it has waited long enough

    def label(self, view: FolderView, opposite: Contents, ham: Sequence[FolderView]) -> None:
        """Train on one folder's new labels. `opposite` is the mail in the other class's folders."""
        if view.failed:
            return
        self.view, self.opposite = view, opposite
        self.habits = habits.estimate_habits(self.filter, self.store, self.now)
        self.ignores_unread = not (self.plan.wait and view.keeps_read_flags(ham))
        self.ignores_not_junk = keywords.not_junk_is_automatic(ham)
        self._withdraw_unread_spam()
        due = [key for key in list(view.copies) if self._needs_reading(key)]
        for batch in batches(view.read(due + view.new_keys())):
            self.store.check_unchanged()
            for message in batch:
                if message.delivery not in self.messages:
                    self.messages[message.delivery] = self._first_state(message)
            self._record_verdicts(batch)
            self._skip_emptied_junk(batch)
            self._train(batch)
            self.store.save_if_due()

    def register(self, view: FolderView) -> None:
        """For a dry run: give a folder's new messages their first state, and learn nothing."""
        self.view, self.opposite = view, Contents([])
        unknown = [key for key, copy in view.copies.items() if copy.delivery not in self.messages]
        for message in view.read(unknown + view.new_keys()):
            self.messages.setdefault(message.delivery, self._first_state(message))
            view.cache(message)

    def _withdraw_unread_spam(self) -> None:
        """When a spam folder is named as ham, its unread mail starts afresh, with no label.

        The rest is relabelled as if it had been moved, but unread mail is never a person's ham.
        """
        if self.view.is_junk or self.view.followed.known:
            return
        unread = {
            delivery
            for delivery, flags in self.view.copies.values()
            if flags.seen is False
            and (state := self.messages.get(delivery))
            and state.in_junk
            and delivery not in self.opposite.deliveries
        }
        if unread:
            self.filter.forget_identities([delivery.identity for delivery in unread])
        for delivery in unread:
            del self.messages[delivery]

    def _needs_reading(self, key: int) -> bool:
        """Whether a message must be downloaded, to be classified or learnt.

        A decision that only changes its status needs no download, and is applied here.
        """
        state = self.messages.get(self.view.copies[key].delivery)
        if state is None or self._needs_verdict(state):
            return True
        decision = self._decide(key)
        if decision and not decision.label:
            self._set_status(key, decision.status)
        return bool(decision and decision.label)

    def _first_state(self, message: FolderMessage) -> MessageState:
        view, flags = self.view, self.view.copies[message.key].flags
        arrived, is_preexisting = int(message.arrived), view.is_preexisting(message.key)
        since = min(arrived, self.now)
        if since > self.cutoff and is_preexisting:  # copying a mailbox resets its times
            since = min(since, int(arrival_time(message.raw) or since))
        is_backlog = is_preexisting and since <= self.now - max(self.plan.wait, DAY)

        status = LabelStatus.WAITING
        is_contradicted = view.is_junk and flags.junk is False  # by a keyword of unknown age
        is_forgotten = self.store.is_forgotten(message.delivery.identity)
        if is_contradicted or is_forgotten:
            status = LabelStatus.FINAL
        elif message.delivery in self.opposite.deliveries:
            status = LabelStatus.CONFLICT
        return MessageState(
            view.is_junk,
            max(since, 0),
            status,
            skip_filing=view.is_junk or is_backlog,
            is_preexisting=is_preexisting,
            was_in_inbox=view.is_inbox,
            keyword=keyword_code(flags) if status == LabelStatus.FINAL else NONE,
            arrived=max(arrived, 0),
            sort=SortStatus.EXCLUDED if is_forgotten else SortStatus.NEW,
        )

    def _needs_verdict(self, state: MessageState) -> bool:
        """Old mail outside the inbox takes its folder's label without being classified."""
        is_trusted = state.is_preexisting and state.since <= self.cutoff and not self.view.is_inbox
        return state.is_waiting and state.verdict_code == NONE and not is_trusted

    def _record_verdicts(self, batch: list[FolderMessage]) -> None:
        needing = [each for each in batch if self._needs_verdict(self.messages[each.delivery])]
        start = self.now - max(self.plan.wait, DAY)  # a backlog is left out of the history
        recent = [each for each in needing if self._is_recent(each, start)]
        older = [each for each in needing if not self._is_recent(each, start)]
        verdicts = self.filter.history.record([e.raw for e in recent], folder=self.view.source)
        for message, verdict in [
            *zip(recent, verdicts, strict=True),
            *classified(self.filter, older),
        ]:
            if self.view.is_junk and not self.messages[message.delivery].is_preexisting:
                verdict = habits.verdict_at_delivery(message.raw) or verdict
            self.messages[message.delivery] = self.messages[message.delivery].with_verdict(verdict)

    def _is_recent(self, message: FolderMessage, start: float) -> bool:
        state = self.messages[message.delivery]
        return state.since > start or not state.is_preexisting

    def _skip_emptied_junk(self, batch: list[FolderMessage]) -> None:
        """Mail that left Junk in bulk for one of the user's own folders is not a correction."""
        if self.view.is_junk or self.view.is_inbox:
            return
        moved = [message for message in batch if self.messages[message.delivery].in_junk]
        if is_junk_emptied([message.raw for message in moved]):
            for message in moved:
                self._set_status(message.key, LabelStatus.FINAL)

    def _decide(self, key: int) -> _Decision | None:
        """Apply the rules, strongest first. None leaves the message as it is."""
        view, (delivery, flags) = self.view, self.view.copies[key]
        state, keyword = keywords.read_keyword(
            self.messages[delivery], view, flags, self.ignores_not_junk
        )
        self.messages[delivery] = state
        is_unchanged = keyword is None and state.in_junk == view.is_junk
        if (
            is_unchanged and not state.may_get_label(flags)
        ) or delivery in self.opposite.deliveries:
            return None
        self.messages[delivery] = state = self._with_location_corrected(state, key)

        facts = self._facts(state, key, keyword)
        if label := rules.label_from_correction(facts):
            return _Decision(label, LabelStatus.FINAL, is_correction=True)
        if state.status == LabelStatus.FINAL or delivery.identity in self.opposite.identities:
            return None
        if label := rules.label_from_flags(facts):
            return _Decision(label, LabelStatus.FINAL)
        return self._decide_by_folder(facts, state) if state.is_waiting else None

    def _with_location_corrected(self, state: MessageState, key: int) -> MessageState:
        """Update `in_junk` if it differs from the folder although the user moved nothing."""
        if state.status == LabelStatus.CONFLICT:  # the other copy was deleted
            state = state._replace(in_junk=self.view.is_junk, status=LabelStatus.WAITING)
            return state._replace(since=self.now, skip_filing=True, is_preexisting=False)
        if state.filed_key == key and not self.view.is_junk:  # --move was interrupted
            return state._replace(in_junk=False, skip_filing=False, filed_key=0)
        return state

    def _facts(self, state: MessageState, key: int, keyword: bool | None) -> rules.Facts:
        view, flags, wait = self.view, self.view.copies[key].flags, self.plan.wait
        if self.ignores_unread and (state.is_preexisting or not wait) and not flags.flagged:
            flags = flags._replace(seen=None)
        # With --wait 0, new mail is trusted like preexisting mail until the model is trained.
        trusts_folder = not wait and self.habits.model_is_new and not state.filed_key
        # Mail that --sort has moved counts as if it had stayed in the inbox.
        in_inbox = view.is_inbox or self.store.was_sorted_into(state, view.source)
        return rules.Facts(
            in_junk=view.is_junk,
            in_inbox=in_inbox,
            flags=flags,
            was_moved=state.in_junk != view.is_junk,
            new_keyword=keyword,
            was_archived=state.was_in_inbox and not (in_inbox or view.is_junk),
            is_preexisting=state.is_preexisting or trusts_folder,
            has_waited=state.since <= self.cutoff,
            verdict=state.verdict,
        )

    def _decide_by_folder(self, facts: rules.Facts, state: MessageState) -> _Decision | None:
        if label := rules.label_from_folder(facts, self.habits):
            if label.origin != Origin.INFERRED:
                return _Decision(label, LabelStatus.FROM_FOLDER)
            is_learnt = state.status == LabelStatus.PROVISIONAL
            return None if is_learnt else _Decision(label, LabelStatus.PROVISIONAL)
        # Unread mail waits to be read, but not for ever: a late "mark all as read" is no label.
        is_stale = state.since < self.cutoff - habits.WINDOW_SECONDS
        if facts.has_waited and (facts.flags.seen is not False or is_stale):
            return _Decision(None, LabelStatus.NO_LABEL)
        return None

    def _train(self, batch: list[FolderMessage]) -> None:
        stored = self.filter.labels_of(message.delivery.identity for message in batch)
        groups = defaultdict(list)  # by the label's origin, and whether it is from the first scan
        for message in batch:
            decision = self._decide(message.key)
            label = decision.label if decision else None
            if decision and label and self._may_train(message, label, decision, stored):
                in_bulk = self._is_from_first_scan(self.messages[message.delivery])
                groups[label.origin, in_bulk].append((message, label, decision))
                continue
            if decision:
                self._set_status(message.key, LabelStatus.FINAL if label else decision.status)
            self.view.cache(message)
        for (origin, in_bulk), group in groups.items():
            mail = [message.raw for message, _, _ in group]
            labels = ["spam" if label.spam else "ham" for _, label, _ in group]
            self.filter.learn_from(origin, mail, labels, in_bulk)
            for message, _, decision in group:
                self._count(origin, decision.is_correction and not in_bulk)
                self._set_status(message.key, decision.status)

    def _may_train(
        self, message: FolderMessage, label: Label, decision: _Decision, stored: dict[int, Label]
    ) -> bool:
        """Whether a label may replace the stored one. Only a later correction beats a person's."""
        view, state, (identity, received_crc) = (
            self.view,
            self.messages[message.delivery],
            message.delivery,
        )
        # Spam that was sent again must not be taken for a move out of Junk. If it has no Received
        # field, only its later time of arrival shows that.
        is_later = message.arrived > state.arrived + _ARRIVAL_TOLERANCE_SECONDS
        is_resent = state.was_absent and is_later and not received_crc
        is_unread = view.copies[message.key].flags.seen is False
        if state.in_junk and not view.is_junk and is_resent and is_unread:
            return False
        if (old := stored.get(identity)) is None:
            was_forgotten = state.status in (LabelStatus.PROVISIONAL, LabelStatus.FROM_FOLDER)
            return decision.is_correction or not was_forgotten
        if old.origin != Origin.PERSON:
            return True
        if not decision.is_correction or old.spam == label.spam:
            return False
        if old.spam and state.in_junk and state.was_erased:
            return False  # Junk was emptied, and this is a copy from a backup
        if self._is_from_first_scan(state):
            return False  # the keyword may be older than the label
        labelled = self.filter.provenance_of([identity])[identity].learnt
        return not view.followed.known or labelled <= max(message.placed, state.since)

    def _is_from_first_scan(self, state: MessageState) -> bool:
        """Whether the folder is being read for the first time, and the message has not moved."""
        view = self.view
        return not view.followed.known and state.is_preexisting and state.in_junk == view.is_junk

    def _count(self, origin: Origin, is_correction: bool) -> None:
        if is_correction:
            self.report.corrected += 1
            self.plan.last_correction = self.now
        elif origin >= Origin.FOLDER:
            self.report.learnt += 1
        elif origin == Origin.INFERRED:
            self.report.provisional += 1
        else:
            self.report.verdicts += 1

    def _set_status(self, key: int, status: LabelStatus) -> None:
        delivery, flags = self.view.copies[key]
        state = self.messages[delivery]._replace(status=status)
        if status == LabelStatus.FINAL:
            state = state.finalised(self.view.is_junk, self.now)
            state = state._replace(keyword=keyword_code(flags), was_absent=False, was_erased=False)
        self.messages[delivery] = state
