"""Choosing a folder for each new message in an inbox, and moving it there."""

import shutil
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from spamnb.engine.predictions import Prediction
from spamnb.engine.text_classifier import TextClassifier
from spamnb.engine.text_training import ClassLabel
from spamnb.filter import SpamFilter
from spamnb.filter.sorting_models import sorting_folder
from spamnb.sync.filing import record_moves
from spamnb.sync.report import SyncReport
from spamnb.sync.sorting.folders import SortingFolders
from spamnb.sync.sorting.learning import STAY, FolderLearner
from spamnb.sync.sorting.records import SortingRecord
from spamnb.sync.state.messages import LabelStatus, SortStatus, folder_code
from spamnb.sync.state.plan import DAY
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import Contents, FolderMessage, FolderView, batches

MIN_PROBABILITY = 0.9
HIGH_PROBABILITY = 0.97  # for a large folder with only one kind of evidence; see `_Chooser`
MIN_EXAMPLES = 10  # learnt messages that a folder needs before mail is sorted into it
MIN_FROM_SENDER = 2  # messages in a folder that make their sender known there
MAX_SHARE = 0.1  # of all that was learnt: a folder with more needs other evidence; see `_Chooser`
MAX_AGE_SECONDS = 7 * DAY


class Choice(NamedTuple):
    message: FolderMessage
    target: FolderView
    probability: float


class _Chooser:
    """Accepts a large folder only if it knows the sender, or as much mail that stays was learnt.

    A probability only compares the known classes, so mail of a new kind drifts to the largest
    folders. With two folders and nothing else, 60% of unrelated mail reaches 0.9. Once as much mail
    that stays in the inbox has been learnt, 2% does. With three folders and only one of the two
    kinds of evidence, about one move in six is wrong from 0.9, and one in ten from 0.97.
    """

    def __init__(self, learner: FolderLearner) -> None:
        self._counts = Counter(learner.model.status().classes)
        self._sender_counts = learner.sender_counts()
        self.targets: dict[ClassLabel | None, FolderView] = {
            code: view
            for view in learner.folders.targets
            if self._counts[code := folder_code(view.source)] >= MIN_EXAMPLES
        }

    def target(self, prediction: Prediction, sender: int) -> FolderView | None:
        if (label := prediction.label) is None or label not in self.targets:
            return None
        size = self._counts[label]
        evidence = self._sender_counts[sender, label] >= MIN_FROM_SENDER, size <= self._counts[STAY]
        is_accepted = (
            size <= MAX_SHARE * self._counts.total()
            or all(evidence)
            or (any(evidence) and prediction.probability >= HIGH_PROBABILITY)
        )
        return self.targets[label] if is_accepted else None


class Sorter:
    """For one inbox, inside `exclusive_run`, after the folders' copies were brought up to date."""

    def __init__(
        self, spam_filter: SpamFilter, store: SyncStore, folders: SortingFolders, now: int
    ) -> None:
        self.filter, self.store, self.folders, self.now = spam_filter, store, folders, now
        self.inbox, self.messages = folders.inbox, store.messages
        self._location = sorting_folder(spam_filter.storage, self.inbox.source)

    def sort(self, report: SyncReport) -> bool:
        """Learn, and then move. Return False if that must wait for a folder to be read."""
        self._finish_interrupted(report)
        if not self._location.exists():
            self._mark_unlearnt()
            self.store.save()
            self._location.parent.mkdir(mode=0o700, exist_ok=True)
        with TextClassifier(self._location) as model:
            learner = FolderLearner(model, self.store, self.folders, self.now)
            report.learnt_for_sorting += learner.learn()
            if not all(view.is_read_whole for view in self.folders.with_ham):
                return False
            for choices in self._choices(learner):
                self._move(choices, report)
        return self.inbox.is_read_whole

    def preview(self) -> Iterator[Choice]:
        """What `sort` would move. The caller does not save the store."""
        with self._scratch_model() as model:
            learner = FolderLearner(model, self.store, self.folders, self.now)
            learner.learn()
            for choices in self._choices(learner):
                yield from choices

    @contextmanager
    def _scratch_model(self) -> Iterator[TextClassifier]:
        if not self._location.exists():
            self._mark_unlearnt()
            with TextClassifier() as model:
                yield model
            return
        # Beside the real one, where `forget` finds it if a kill leaves it behind.
        with TemporaryDirectory(dir=self._location.parent) as copy:
            shutil.copytree(self._location, copy, dirs_exist_ok=True)
            with TextClassifier(Path(copy)) as model:
                yield model

    def _mark_unlearnt(self) -> None:
        """When the model is missing, clear LEARNT, or its mail would be taken for forgotten."""
        for delivery in Contents([*self.folders.with_ham, *self.folders.junk]).deliveries:
            if (state := self.messages.get(delivery)) and state.sort == SortStatus.LEARNT:
                self.messages[delivery] = state._replace(sort=SortStatus.JUDGED)

    def _choices(self, learner: FolderLearner) -> Iterator[list[Choice]]:
        """Judge each movable message, once. Only what the spam filter calls ham is moved."""
        chooser = _Chooser(learner)
        for batch in batches(self.inbox.read(self._movable() if chooser.targets else [])):
            records = [SortingRecord.of(message.raw) for message in batch]
            predictions = learner.model.classify_many([r.text for r in records], MIN_PROBABILITY)
            choices = []
            for message, record, prediction in zip(batch, records, predictions, strict=True):
                state = self.messages[message.delivery]
                self.messages[message.delivery] = state._replace(sort=SortStatus.JUDGED)
                if target := chooser.target(prediction, record.sender):
                    choices.append(Choice(message, target, prediction.probability))
            verdicts = self.filter.classify_many(choice.message.raw for choice in choices)
            yield [
                c for c, verdict in zip(choices, verdicts, strict=True) if verdict.label == "ham"
            ]

    def _movable(self) -> list[int]:
        """New mail that the user has not touched, and of which there is no other copy."""
        copies = Counter(
            copy.delivery.identity
            for view in [*self.folders.with_ham, *self.folders.junk]
            for copy in view.copies.values()
        )
        return [
            key
            for key, (delivery, flags) in self.inbox.copies.items()
            if not (flags.seen or flags.flagged or flags.answered or flags.junk)
            and (state := self.messages.get(delivery))
            and state.sort == SortStatus.NEW
            and state.was_in_inbox
            and not state.in_junk
            and state.status not in (LabelStatus.FINAL, LabelStatus.CONFLICT)
            and state.since >= self.now - MAX_AGE_SECONDS
            and copies[delivery.identity] == 1
        ]

    def _move(self, choices: list[Choice], report: SyncReport) -> None:
        if not choices:
            return
        self.filter.history.record([c.message.raw for c in choices], folder=self.inbox.source)
        routes = defaultdict(list)
        for message, target, _ in choices:
            routes[target].append(message.key)
            self.messages[message.delivery] = self.messages[message.delivery]._replace(
                sorted_to=folder_code(target.source), sorted_key=message.key
            )
        self._execute_moves(routes, report)

    def _finish_interrupted(self, report: SyncReport) -> None:
        """Finish a killed run's moves. A message that the user moved back has a new key."""
        targets = {folder_code(view.source): view for view in self.folders.targets}
        routes = defaultdict(list)
        for key, (delivery, _) in self.inbox.copies.items():
            state = self.messages.get(delivery)
            is_pending = state and state.sorted_key == key and not state.in_junk
            if state and is_pending and state.sorted_to in targets:
                routes[targets[state.sorted_to]].append(key)
        if routes and self.inbox.ensure_listed():
            self._execute_moves(routes, report)

    def _execute_moves(self, routes: dict[FolderView, list[int]], report: SyncReport) -> None:
        inbox = self.inbox
        identities = {
            target: [inbox.copies[key].delivery.identity for key in keys]
            for target, keys in routes.items()
        }
        for target in routes:
            record_moves(self.filter, routes[target], inbox, target)
        # Save before moving, or after a crash these moves would be taken for the user's.
        inbox.followed.token = None
        self.store.save()
        for target, keys in routes.items():
            with inbox.recording_errors("move mail from"):
                inbox.folder.move(keys, target.folder)
                self.filter.history.set_filed(identities[target], target.source)
                report.sorted += len(keys)
            if inbox.failed:
                return
