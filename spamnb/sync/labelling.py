"""Gathering the facts about a folder's messages, and learning what the rules make of them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from spamnb.bayes.logspace import logistic
from spamnb.filter import Label, Origin, SpamFilter
from spamnb.filter.own_verdicts import is_checked
from spamnb.mail.arrival import arrival_time
from spamnb.mail.sources.flags import Flags
from spamnb.sync import rules
from spamnb.sync.plan import DAY
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import FORGOTTEN, NONE, UNKNOWN, VERDICTS, Delivery, Stage, Track
from spamnb.sync.vetting import is_disposal
from spamnb.sync.view import Message, View, chunks

HABIT_SECONDS = 90 * DAY  # how far back the user's handling of unsure mail is looked at
_SAME_ARRIVAL = 3600  # seconds
# Thunderbird's and Apple Mail's own filters put a not-junk keyword on all that they let by. From
# this many on, the keywords are taken for theirs.
_MIN_AUTOMATIC = 10
MAX_MOVE_RATE = 0.9  # nobody is taken to miss nothing


@dataclass
class Counts:
    learnt: int = 0  # from a folder, or from an answer or a flag
    corrected: int = 0
    provisional: int = 0
    verdicts: int = 0  # the filter's own, which were left standing


class Side:
    """All that lies in the ham folders, or in the spam folders."""

    def __init__(self, views: Iterable[View]) -> None:
        self.deliveries = {copy.delivery for view in views for copy in view.copies.values()}
        self.identities = {delivery.identity for delivery in self.deliveries}


class _Decision(NamedTuple):
    label: Label | None
    stage: Stage  # that the message goes on to
    overrules: bool = False


class Labeller:
    """A track advances only after its message is learnt, so the next run completes a killed one."""

    def __init__(
        self,
        spam_filter: SpamFilter,
        state: SyncState,
        counts: Counts,
        ham: Sequence[View],
        now: int,
    ) -> None:
        self.filter, self.state, self.counts, self.now = spam_filter, state, counts, now
        self.tracks, self.plan = state.tracks, state.plan
        self.cutoff = now - self.plan.wait  # mail that came by then has waited long enough
        self._ham = ham

    def label(self, view: View, other: Side) -> None:
        """Learn what has become a label in one folder. `other` is the opposite side."""
        if view.failed:
            return
        self._habits = habits_of(self.filter, self.state, self.now)
        self._trusts_unread = not (self.plan.wait and view.keeps_read_flags(self._ham))
        not_junk = (flags for each in self._ham for flags in each.flags() if flags.junk is False)
        self._ignores_not_junk = sum(1 for _ in not_junk) >= _MIN_AUTOMATIC
        due = [key for key in list(view.copies) if self._is_due(view, key, other)]
        for chunk in chunks(view.read(due + view.new_keys())):
            self.state.check_unchanged()
            for message in chunk:
                self._start_track(view, message, other)
            self._judge(view, chunk)
            self._pass_over_disposal(view, chunk)
            self._learn(view, chunk, other)
            self.state.save_if_due()

    def _pass_over_disposal(self, view: View, chunk: list[Message]) -> None:
        if view.is_junk or view.is_inbox:
            return
        moved = [message for message in chunk if self.tracks[message.delivery].in_junk]
        if is_disposal([message.mail.raw for message in moved]):
            for message in moved:
                self._advance(view, message.entry.key, _Decision(None, Stage.SETTLED))

    def _is_due(self, view: View, key: int, other: Side) -> bool:
        """Whether a message has to be read. A decision that has no label needs no reading."""
        delivery = view.copies[key].delivery
        if (track := self.tracks.get(delivery)) is None:
            return True
        if track.is_waiting and self._needs_verdict(view, track):
            return True
        decision = self._decide(view, key, other)
        if decision and not decision.label:
            self._advance(view, key, decision)
        return bool(decision and decision.label)

    def _start_track(self, view: View, message: Message, other: Side) -> None:
        if message.delivery in self.tracks:
            return
        arrived, is_first = int(message.entry.arrived), view.was_there_first(message.entry.key)
        since = min(arrived, self.now)
        if since > self.cutoff and is_first:  # a copied mailbox has lost its times
            since = min(since, int(arrival_time(message.mail.raw) or since))
        stage = Stage.CONFLICT if message.delivery in other.deliveries else Stage.WAITING
        flags = view.copies[message.entry.key].flags
        is_contradicted = view.is_junk and flags.junk is False  # nothing tells which came last
        if is_contradicted or Delivery(message.delivery.identity, FORGOTTEN) in self.tracks:
            stage = Stage.SETTLED
        is_backlog = is_first and since <= self.now - max(self.plan.wait, DAY)
        self.tracks[message.delivery] = Track(
            view.is_junk,
            max(since, 0),
            stage,
            pinned=view.is_junk or is_backlog,
            was_there_first=is_first,
            was_in_inbox=view.is_inbox,
            mark=_stored(flags) if stage == Stage.SETTLED else NONE,
            arrived=max(arrived, 0),
        )

    def _needs_verdict(self, view: View, track: Track) -> bool:
        """Old mail in Junk and in the user's own folders is taken as it is."""
        is_trusted = track.was_there_first and track.since <= self.cutoff and not view.is_inbox
        return track.called == NONE and not is_trusted

    def _judge(self, view: View, chunk: list[Message]) -> None:
        unjudged = [
            message
            for message in chunk
            if (track := self.tracks[message.delivery]).is_waiting
            and self._needs_verdict(view, track)
        ]
        verdicts = self.filter.classify_many(message.mail.raw for message in unjudged)
        for message, verdict in zip(unjudged, verdicts, strict=True):
            self.tracks[message.delivery] = self.tracks[message.delivery].judged(verdict)

    def _decide(self, view: View, key: int, other: Side) -> _Decision | None:
        delivery, flags = view.copies[key]
        track = self.tracks[delivery]
        if track.mark == UNKNOWN and view.listing:
            self.tracks[delivery] = track._replace(mark=_stored(flags))
        mark = None if flags.junk is None else self._new_mark(view, delivery, flags)
        if mark is None and track.in_junk == view.is_junk and not _may_change(track, flags):
            return None
        if delivery in other.deliveries:
            return None
        if (track := self.tracks[delivery]).stage == Stage.CONFLICT:  # deleting one copy is no move
            track = track._replace(in_junk=view.is_junk, since=self.now, stage=Stage.WAITING)
            self.tracks[delivery] = track = track._replace(pinned=True, was_there_first=False)
        elif track.filed == key and not view.is_junk:  # --move did not get as far as moving it
            self.tracks[delivery] = track = track._replace(in_junk=False, pinned=False, filed=0)

        # --wait 0 takes folders at their word, until the model is good enough to doubt them.
        at_its_word = not self.plan.wait and self._habits.model_is_new and not track.filed
        takes_unread = self._trusts_unread and (track.was_there_first or not self.plan.wait)
        facts = rules.Facts(
            in_junk=view.is_junk,
            in_inbox=view.is_inbox,
            flags=flags._replace(seen=None) if takes_unread and not flags.flagged else flags,
            was_moved=track.in_junk != view.is_junk,
            new_mark=mark,
            was_archived=track.was_in_inbox and not (view.is_inbox or view.is_junk),
            was_there_first=track.was_there_first or at_its_word,
            has_waited=track.since <= self.cutoff,
            verdict=track.verdict,
        )
        if label := rules.correction(facts):
            return _Decision(label, Stage.SETTLED, overrules=True)
        if track.stage == Stage.SETTLED or delivery.identity in other.identities:
            return None
        if label := rules.endorsement(facts):
            return _Decision(label, Stage.SETTLED)
        return self._by_placement(facts, track) if track.is_waiting else None

    def _new_mark(self, view: View, delivery: Delivery, flags: Flags) -> bool | None:
        """A keyword that a person has just set. One that a mail program set is only noted."""
        track = self.tracks[delivery]
        if flags.junk == track.mark:
            return None
        # Mail programs mark what reaches Junk as junk, whoever put it there.
        was_junk = track.mark == 1 or track.in_junk
        is_automatic = view.is_junk if flags.junk else self._ignores_not_junk and not was_junk
        if is_automatic:
            self.tracks[delivery] = track._replace(mark=_stored(flags))
        return None if is_automatic else flags.junk

    def _by_placement(self, facts: rules.Facts, track: Track) -> _Decision | None:
        if label := rules.placement(facts, self._habits):
            if label.origin != Origin.INFERRED:
                return _Decision(label, Stage.PLACED)
            return _Decision(label, Stage.PROVISIONAL) if track.stage == Stage.WAITING else None
        # Unread mail goes on waiting, but not for ever: "mark all as read" is no label either.
        is_stale = track.since < self.cutoff - HABIT_SECONDS
        if facts.has_waited and (facts.flags.seen is not False or is_stale):
            return _Decision(None, Stage.PASSED)
        return None

    def _learn(self, view: View, chunk: list[Message], other: Side) -> None:
        held = self.filter.labels_of(message.delivery.identity for message in chunk)
        groups: dict[tuple[Origin, bool], list[tuple[Message, _Decision]]] = defaultdict(list)
        for message in chunk:
            key = message.entry.key
            decision = self._decide(view, key, other)
            if decision and decision.label and self._is_news(view, message, decision, held):
                in_bulk = _is_as_first_seen(view, self.tracks[message.delivery])
                groups[decision.label.origin, in_bulk].append((message, decision))
                continue
            if decision and decision.label:
                self._advance(view, key, decision._replace(stage=Stage.SETTLED))
            elif decision:
                self._advance(view, key, decision)
            view.keep(message)
        for (origin, in_bulk), pairs in groups.items():
            mail = [message.mail.raw for message, _ in pairs]
            labels = ["spam" if each.label and each.label.spam else "ham" for _, each in pairs]
            self.filter.learn_from(origin, mail, labels, in_bulk)
            for message, decision in pairs:
                self._count(decision, in_bulk)
                self._advance(view, message.entry.key, decision)

    def _is_news(
        self, view: View, message: Message, decision: _Decision, held: dict[int, Label]
    ) -> bool:
        """Only a correction overrules a person's label, and only one that was given before it."""
        assert decision.label
        track, (identity, route) = self.tracks[message.delivery], message.delivery
        # A move keeps the time of arrival. Without a Received field, only that tells a second copy.
        is_new_copy = track.interrupted and message.entry.arrived > track.arrived + _SAME_ARRIVAL
        is_unread = view.copies[message.entry.key].flags.seen is False
        if track.in_junk and not view.is_junk and is_new_copy and is_unread and not route:
            return False
        if (old := held.get(identity)) is None:  # if it was learnt before, it has been forgotten
            return decision.overrules or track.stage not in (Stage.PROVISIONAL, Stage.PLACED)
        if old.origin != Origin.PERSON:
            return True
        if not decision.overrules or old.spam == decision.label.spam:
            return False
        if old.spam and track.in_junk and track.was_erased:
            return False  # Junk was emptied, and this is a copy from a backup
        if _is_as_first_seen(view, track):
            return False  # nothing says that the keyword is newer than the label
        labelled = self.filter.provenance_of([identity])[identity].learnt
        return not view.followed.known or labelled <= max(message.entry.placed, track.since)

    def _count(self, decision: _Decision, in_bulk: bool) -> None:
        assert decision.label
        if decision.overrules and not in_bulk:
            self.counts.corrected += 1
            self.plan.last_correction = self.now
        elif decision.label.origin >= Origin.FOLDER:
            self.counts.learnt += 1
        elif decision.label.origin == Origin.INFERRED:
            self.counts.provisional += 1
        else:
            self.counts.verdicts += 1

    def _advance(self, view: View, key: int, decision: _Decision) -> None:
        delivery, flags = view.copies[key]
        track = self.tracks[delivery]._replace(stage=decision.stage)
        if decision.stage == Stage.SETTLED:
            track = track._replace(in_junk=view.is_junk, since=self.now, mark=_stored(flags))
            track = track._replace(pinned=True, filed=0, interrupted=False, was_erased=False)
        self.tracks[delivery] = track


def _may_change(track: Track, flags: Flags) -> bool:
    """Whether a message that is where it was can still get a label."""
    if track.stage in (Stage.PLACED, Stage.PASSED):
        return flags.answered or flags.flagged
    return track.stage != Stage.SETTLED


def _is_as_first_seen(view: View, track: Track) -> bool:
    """Whether nothing has happened to a message since its folder was named."""
    return not view.followed.known and track.was_there_first and track.in_junk == view.is_junk


def _stored(flags: Flags) -> int:
    return NONE if flags.junk is None else int(flags.junk)


def habits_of(spam_filter: SpamFilter, state: SyncState, now: int) -> rules.Habits:
    """The probabilities of the unsure mail add up to the spam that is to be expected in it."""
    moved, expected = 0, 1.0
    unsure, start = VERDICTS.index("unsure"), now - HABIT_SECONDS
    for track in state.tracks.values():
        if track.called == unsure and track.arrived >= start and not track.was_there_first:
            moved += track.in_junk
            expected += float(logistic(track.log_odds))
    status = spam_filter.status()
    rate, is_new = (
        min(moved / expected, MAX_MOVE_RATE),
        bool(status.spam_needed or status.ham_needed),
    )
    checks = rate >= rules.DILIGENT_RATE or is_checked(state.plan.last_correction, now, is_new)
    return rules.Habits(checks, rate, is_new)
