"""Mail on which no person has decided yet: provisional labels, and filing spam in Junk."""

from collections import Counter
from collections.abc import Sequence

from spamnb.filter import SpamFilter
from spamnb.sync.labels import labels_of
from spamnb.sync.memory import Memory
from spamnb.sync.tracks import Stage, Track
from spamnb.sync.view import Copy, View, chunks


class Waiting:
    def __init__(self, spam_filter: SpamFilter, memory: Memory, in_both: set[int]) -> None:
        self.filter, self.memory, self.tracks = spam_filter, memory, memory.tracks
        self.in_both = in_both  # identities

    def notice_commands(self) -> None:
        """What a person has meanwhile taught with `train`, or erased with `forget`, is settled."""
        waiting = {delivery: track for delivery, track in self.tracks.items() if track.is_waiting}
        held = labels_of(self.filter.model, [delivery.identity for delivery in waiting])
        for delivery, track in waiting.items():
            label = held.get(delivery.identity)
            if label.by_person if label else track.stage == Stage.GUESSED:
                self.tracks[delivery] = track._replace(stage=Stage.SETTLED)

    def file_spam(self, view: View, junk: View, now: int) -> int:
        """Judge each message that may be filed, once, and move the spam. Return how much."""
        filed = 0
        for chunk in chunks(view.read(self._movable(view))):
            leaving = self._called("spam", chunk)
            for copy in chunk:
                self.tracks[copy.delivery] = self.tracks[copy.delivery]._replace(pinned=True)
            if not leaving:
                continue
            # The intent is stored first, or after a crash this move would pass for a person's.
            for copy in leaving:
                track = self.tracks[copy.delivery]
                self.tracks[copy.delivery] = track._replace(
                    spam=True, since=now, filed=copy.letter.key
                )
            view.followed.stamp = None
            self.memory.save()
            with view.guarded("move mail from"):
                view.folder.move([copy.letter.key for copy in leaving], junk.folder)
                filed += len(leaving)
        return filed

    def guess(self, views: Sequence[View]) -> int:
        """Learn what waits in newly named folders as the program's labels. Return how much.

        Only this once: learning each day's verdicts so, even the sure ones alone, lost more ham.
        """
        status = self.filter.status()
        young = status.spam_needed or status.ham_needed  # so its verdicts are no check
        guessed = 0
        for view in views:
            if view.followed.known:
                continue
            label = view.followed.role
            keys = [key for key, track in self._in(view).items() if track.stage == Stage.WAITING]
            for chunk in chunks(view.read(keys)):
                if not (copies := chunk if young else self._called(label, chunk)):
                    continue
                mail = [copy.mail.raw for copy in copies]
                outcomes = self.filter.partial_fit(mail, [label] * len(mail), by_person=False)
                guessed += len(outcomes) - outcomes.count("known")
                for copy in copies:
                    track = self.tracks[copy.delivery]
                    self.tracks[copy.delivery] = track._replace(stage=Stage.GUESSED)
        return guessed

    def _called(self, label: str, copies: list[Copy]) -> list[Copy]:
        verdicts = self.filter.classify_many(copy.mail.raw for copy in copies)
        return [copy for copy, each in zip(copies, verdicts, strict=True) if each.label == label]

    def _in(self, view: View) -> dict[int, Track]:
        return {
            key: track
            for key, delivery in view.copies.items()
            if (track := self.tracks.get(delivery))
            and track.is_waiting
            and track.spam == view.spam
            and delivery.identity not in self.in_both
        }

    def _movable(self, view: View) -> list[int]:
        """Only unread mail: what was opened may have been rescued before any run saw it in Junk."""
        keys = [key for key, track in self._in(view).items() if not track.pinned]
        if not (keys and view.survey()):
            return []
        # A second copy that stayed behind would later look like a rescue.
        copies = Counter(each for folder in self.memory.copies.values() for each in folder.values())
        return [
            key
            for key in keys
            if key in view.marks and view.marks[key].unread and copies[view.copies[key]] == 1
        ]
