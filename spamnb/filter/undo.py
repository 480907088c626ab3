"""`Undo`: recording what a command changes in a mail model, and taking it back."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from zlib import crc32

from spamnb.engine import undoing
from spamnb.engine.training import OBSERVER, Trainer, training
from spamnb.errors import ModelError, warn
from spamnb.filter import profiling, rules
from spamnb.store.journal import Edit, Journal, JournalRun
from spamnb.store.replica import Replica
from spamnb.store.settings import Settings

# A command needs confirming if it reverses this share of the user's labels. It never does below the
# first of these counts, and always does from the second.
CONFIRM_SHARE, MIN_TO_CONFIRM, ALWAYS_CONFIRM = 0.1, 5, 100

Confirm = Callable[[int, int], None]  # takes the labels to be reversed, and the user's total


class Recording:
    """The run that is being recorded. `number` is None until it has changed something."""

    def __init__(self, undo: "Undo", description: str) -> None:
        self.number: int | None = None
        self.is_complete = True  # False once the journal could not be written
        self.model, self._undo, self._description = undo.model, undo, description
        self._overruled, self._total, self._is_confirmed = 0, sys.maxsize, False

    def add(self, edits: Iterable[Edit]) -> None:
        """Record edits that are about to be made. A failure is a warning, and stops nothing."""
        if self.is_complete and (some := list(edits)):
            try:
                self.number = self._undo.journal.add(self.number, self._description, some)
            except ModelError as error:
                self.is_complete = False
                warn(f"it will not be possible to undo this: {error}")

    def add_metadata(self, values: dict[str, bytes]) -> None:
        """Record that a model with no metadata gains these values."""
        self.add(Edit("metadata", b"", _digest(values[name]), name=name) for name in values)

    def on_commit(self, trainer: Trainer, settings_before: Settings) -> None:
        changed_rules = rules.edits_between(settings_before, trainer.state.settings)
        self.add([*undoing.edits_of(trainer, settings_before), *changed_rules])

    def on_overruling(self, count: int, total: int) -> None:
        self._overruled += count
        self._total = total = min(self._total, total)  # without those that this run has added
        needs_confirming = self._overruled >= min(
            max(CONFIRM_SHARE * total, MIN_TO_CONFIRM), ALWAYS_CONFIRM
        )
        if needs_confirming and self._undo.confirm and not self._is_confirmed:
            self._undo.confirm(self._overruled, total)
            self._is_confirmed = True


class Undo:
    """`SpamFilter.undo`. To move mail back as well, use `spamnb.sync.corrections.undo`."""

    def __init__(self, model: Replica) -> None:
        self.model, self.journal = model, Journal(model.ledger.database)
        # Called at most once in a run, before it reverses many labels. It may raise to stop the
        # run.
        self.confirm: Confirm | None = None

    @contextmanager
    def recording(self, description: str) -> Iterator[Recording]:
        """Make one run of the labels, rules and settings that this thread changes in the block.

        Inside another such block, they belong to that one's run.
        """
        recording = self.current_recording() or Recording(self, description)
        token = OBSERVER.set(recording)
        try:
            yield recording
        finally:
            OBSERVER.reset(token)

    def current_recording(self) -> Recording | None:
        """The run that this thread is recording for this model, if any."""
        observer = OBSERVER.get()
        if isinstance(observer, Recording) and observer.model is self.model:
            return observer
        return None

    def runs(self) -> list[JournalRun]:
        """What can be undone, the newest first."""
        return self.journal.runs()

    def revert(self, number: int) -> int:
        """Take back a run's changes to the model, except those that were overruled since.

        Return the number of labels. It is safe to call again; the run stays in the journal.
        """
        labels, settings, changed_rules, metadata = (
            self.journal.edits(number, kind) for kind in ("label", "setting", "rule", "metadata")
        )
        with training(self.model) as trainer:
            counts_before = trainer.state.index.count()
            reverted = undoing.revert_labels(trainer, labels)
            undoing.revert_settings(trainer, settings)
            rules.revert(trainer, changed_rules)
            self._revert_metadata(metadata)
            if reverted:
                profiling.update_if_due(trainer, counts_before)
        return reverted

    def close(self) -> None:
        self.journal.close()

    def _revert_metadata(self, edits: Sequence[Edit]) -> None:
        """Delete imported metadata, but only if no value has changed: they depend on each other."""
        ledger = self.model.ledger
        if all(_digest(ledger.metadata_value(edit.name) or b"") == edit.new for edit in edits):
            for edit in edits:
                ledger.save_metadata(edit.name, None)


def _digest(value: bytes) -> bytes:
    return crc32(value).to_bytes(4)
