"""Testing the filter on an account's newest mail, with a copy of the model that lacks it."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from spamnb.filter import SpamFilter, Verdict
from spamnb.filter.transfer import import_model
from spamnb.mail.sources.messages import RawMessage
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import FolderView

MAX_MESSAGES, MAX_BYTES = 200, 20_000_000  # of each class
SHARE = 0.25  # of a class, at most: the rest must be enough to judge by


@dataclass(frozen=True)
class Holdout:
    """The test messages with their verdicts. Each one's folder gives its true class."""

    ham: list[tuple[bytes, Verdict]]
    spam: list[tuple[bytes, Verdict]]

    @property
    def lost(self) -> list[bytes]:
        return [raw for raw, verdict in self.ham if verdict.label == "spam"]

    @property
    def caught(self) -> list[bytes]:
        return [raw for raw, verdict in self.spam if verdict.label == "spam"]


def hold_out(spam_filter: SpamFilter, store: SyncStore, views: Sequence[FolderView]) -> Holdout:
    ham, spam = (_read(_newest(store, views, in_junk)) for in_junk in (False, True))
    if not (ham or spam):
        return Holdout([], [])
    with _copy_of(spam_filter) as copy:
        copy.forget_many(ham + spam)
        return Holdout(*([*zip(m, copy.classify_many(m), strict=True)] for m in (ham, spam)))


def _newest(
    store: SyncStore, views: Sequence[FolderView], in_junk: bool
) -> dict[FolderView, list[int]]:
    """The keys of the newest ham, or spam, to test on.

    Unread ham is left out because it may be spam. Answered mail is left out because the model has
    learnt its text from the reply in Sent.
    """
    candidates = {}  # by identity
    for view in (view for view in views if view.is_junk == in_junk and not view.failed):
        may_be_unread = in_junk or not view.keeps_read_flags(views)
        for place, (key, (delivery, flags)) in enumerate(view.copies.items()):
            state = store.messages.get(delivery)
            is_clear = not flags.answered and flags.junk in (None, in_junk)
            is_clear &= may_be_unread or flags.seen is not False
            if is_clear and state and not state.filed_key:  # filed mail was labelled by the filter
                order = key if view.folder.keys_increase else place
                candidates[delivery.identity] = (min(state.arrived, state.since), order), view, key
    count = min(int(SHARE * len(candidates)), MAX_MESSAGES)
    keys: dict[FolderView, list[int]] = {}
    for _, view, key in sorted(candidates.values(), key=lambda each: each[0], reverse=True)[:count]:
        keys.setdefault(view, []).append(key)
    return keys


def _read(keys: dict[FolderView, list[int]]) -> list[bytes]:
    """Download the messages as new mail: a first run may have spent the budget for old mail."""
    messages, size = [], 0
    for view in (view for view in keys if view.ensure_listed()):
        with view.recording_errors():
            for entry in view.folder.read([key for key in keys[view] if key in view.listing]):
                if isinstance(entry.mail, RawMessage):
                    messages.append(entry.mail.raw)
                    if (size := size + len(entry.mail.raw)) > MAX_BYTES:
                        return messages
    return messages


@contextmanager
def _copy_of(spam_filter: SpamFilter) -> Iterator[SpamFilter]:
    with tempfile.TemporaryDirectory(prefix="spamnb-") as folder:
        with tempfile.TemporaryFile() as file:
            spam_filter.storage.export(file)
            file.seek(0)
            import_model(Path(folder), file)
        with SpamFilter(folder) as copy:
            yield copy
