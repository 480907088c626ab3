"""Mail on which no person has decided yet: the program's own labels, and filing spam in Junk."""

from collections import Counter
from collections.abc import Sequence

from spamnb.filter import SpamFilter
from spamnb.sync.labels import labels_of
from spamnb.sync.memory import Memory
from spamnb.sync.tracks import Delivery, Stage, Track
from spamnb.sync.view import Copy, View, chunks


class Waiting:
    def __init__(
        self, spam_filter: SpamFilter, memory: Memory, now: int, in_both: set[int]
    ) -> None:
        self.filter, self.memory, self.tracks = spam_filter, memory, memory.tracks
        self.now, self.in_both = now, in_both

    def judge(self, views: Sequence[View], junk_of: dict[View, View]) -> tuple[int, int]:
        """Return how many messages were learnt as guesses, and how many filed."""
        self._notice_training_and_forgetting()
        status = self.filter.status()
        young = bool(status.spam_needed or status.ham_needed)
        guessed = filed = 0
        for view in views:
            movable = self._movable(view, views) if view in junk_of else set()
            keys = [
                key
                for key, track in self._waiting_in(view).items()
                if track.stage == Stage.NEW or key in movable
            ]
            # A folder's word is taken unchecked only when it is named to a model that knows little.
            trusted = young and not view.followed.known
            for chunk in chunks(view.read(keys)):
                verdicts: list[str] = [view.followed.role] * len(chunk)
                if movable or not trusted:
                    mail = [copy.mail.raw for copy in chunk]
                    verdicts = [verdict.label for verdict in self.filter.classify_many(mail)]
                guesses, leaving = [], []
                for copy, verdict in zip(chunk, verdicts, strict=True):
                    if verdict == "spam" and copy.letter.key in movable:
                        leaving.append(copy)
                    elif trusted or verdict == view.followed.role:
                        guesses.append(copy)
                    self._note_judged(copy.delivery, pinned=copy.letter.key in movable)
                guessed += self._guess(guesses, view.followed.role)
                if leaving:
                    filed += self._file(leaving, view, junk_of[view])
        return guessed, filed

    def _notice_training_and_forgetting(self) -> None:
        """What a person has learnt or forgotten by a command waits no longer."""
        waiting = {delivery: track for delivery, track in self.tracks.items() if track.is_waiting}
        held = labels_of(self.filter.model, [delivery.identity for delivery in waiting])
        for delivery, track in waiting.items():
            label = held.get(delivery.identity)
            if label.by_person if label else track.stage == Stage.GUESSED:
                self.tracks[delivery] = track._replace(stage=Stage.SETTLED)

    def _waiting_in(self, view: View) -> dict[int, Track]:
        return {
            key: track
            for key, delivery in view.copies.items()
            if (track := self.tracks.get(delivery))
            and track.is_waiting
            and track.spam == view.spam
            and delivery.identity not in self.in_both
        }

    def _movable(self, view: View, views: Sequence[View]) -> set[int]:
        """Only unread mail: what was opened may have been rescued before any run saw it in Junk."""
        keys = [key for key, track in self._waiting_in(view).items() if not track.pinned]
        if not (keys and view.survey()):
            return set()
        # A second copy that stayed behind would later look like a rescue.
        copies = Counter(delivery for each in views for delivery in each.copies.values())
        return {
            key
            for key in keys
            if key in view.marks and view.marks[key].unread and copies[view.copies[key]] == 1
        }

    def _note_judged(self, delivery: Delivery, pinned: bool) -> None:
        track = self.tracks[delivery]
        stage = max(track.stage, Stage.WAITING)
        self.tracks[delivery] = track._replace(stage=stage, pinned=track.pinned or pinned)

    def _guess(self, copies: Sequence[Copy], label: str) -> int:
        if not copies:
            return 0
        mail = [copy.mail.raw for copy in copies]
        outcomes = self.filter.partial_fit(mail, [label] * len(mail), by_person=False)
        for copy in copies:
            self.tracks[copy.delivery] = self.tracks[copy.delivery]._replace(stage=Stage.GUESSED)
        return len(outcomes) - outcomes.count("known")

    def _file(self, copies: Sequence[Copy], view: View, junk: View) -> int:
        """The intent is stored first, or after a crash this move would pass for a person's."""
        for copy in copies:
            self.tracks[copy.delivery] = Track(True, self.now, pinned=True, filed=copy.letter.key)
        self._guess(copies, "spam")
        view.followed.stamp = None
        self.memory.save()
        with view.guarded("move mail from"):
            view.folder.move([copy.letter.key for copy in copies], junk.folder)
            return len(copies)
        return 0
