"""Moving chosen messages between followed folders, without sync taking that for the user's act."""

import time
from collections.abc import Collection

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.mail.sources import is_imap
from spamnb.sync.filing import levels_in_common, record_moves
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.report import SyncErrors
from spamnb.sync.state.messages import Delivery, LabelStatus, MessageState, keyword_code
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import FolderView, MessageCache


class Mover:
    """For use inside `exclusive_run`. Any failure to read or move is an `InputError`."""

    def __init__(self, spam_filter: SpamFilter, mailboxes: Mailboxes) -> None:
        self.store = SyncStore(spam_filter.storage)
        self.store.load_messages()
        mailboxes.resume(self.store.plan.paused)
        self._filter, self._mailboxes = spam_filter, mailboxes
        self._errors, self._cache = SyncErrors(), MessageCache()
        self._views: dict[str, FolderView] = {}

    def file(self, identity: int, spam: bool, seen_in: str) -> str | None:
        """Move a message into Junk, or out of it to the inbox. Return where it went, if it did.

        `seen_in` is a folder of the message's account, or empty if that is not known.
        """
        plan = self.store.plan
        holding = [
            source
            for source in plan.folders
            if any(
                copy.delivery.identity == identity for copy in self.store.copies[source].values()
            )
        ]
        first = plan.account_of(seen_in) if seen_in in plan.folders else None
        # Several accounts may have received the message.
        accounts = dict.fromkeys([first, *map(plan.account_of, holding)])
        targets = [self._file_in(account, identity, spam, holding) for account in accounts]
        return next(filter(None, targets), None)

    def _file_in(
        self, account: str | None, identity: int, spam: bool, holding: list[str]
    ) -> str | None:
        """`holding` has the folders in which the last run saw the message."""
        plan = self.store.plan
        # Folders on disk that were named one by one do not say which of them belong together.
        is_whole = account is not None and account not in plan.folders.keys() - plan.accounts
        sources = [
            each for each in plan.folders if not is_whole or plan.account_of(each) == account
        ]
        inboxes, junk = plan.inboxes(), [s for s in sources if plan.folders[s].role == "spam"]
        holding = [source for source in holding if source in sources]
        candidates = [*holding, *(each for each in sources if each in inboxes), *junk]
        for source in dict.fromkeys(candidates):
            if plan.folders[source].role != ("ham" if spam else "spam"):
                continue
            if keys := self._keys(view := self._view(source), {identity}):
                others = junk if spam else [each for each in sources if each in inboxes]
                target = self._nearest(view, [*map(self._view, others)])
                record_moves(self._filter, keys, view, target)
                self._move(view, keys, target, LabelStatus.FINAL)
                return target.source
        return None

    def move_back(self, deliveries: Collection[Delivery], source: str, destination: str) -> int:
        """Move those of these messages that are still in `source`. Return how many."""
        if not {source, destination} <= self.store.plan.folders.keys():
            return 0
        view, target = self._view(source), self._view(destination)
        self._cancel_filing(target, deliveries)
        keys = self._keys_of_deliveries(view, deliveries)
        found = {view.copies[key].delivery for key in keys}
        if keys:
            self._move(view, keys, target, LabelStatus.NO_LABEL)
        self._filter.history.set_filed([each.identity for each in deliveries], "")
        return len(found)

    def _view(self, source: str) -> FolderView:
        if source not in self._views:
            view = FolderView(source, self.store.plan, self._mailboxes, self._errors, self._cache)
            self._views[source] = view
            self._raise_folder_errors()
        return self._views[source]

    def _keys(self, view: FolderView, identities: Collection[int]) -> list[int]:
        """Where these messages are in a folder. Its new mail is read only until all are found."""
        view.refresh(self.store.copies[view.source])
        view.ensure_listed()
        missing = set(identities) - {copy.delivery.identity for copy in view.copies.values()}
        messages = view.read(view.new_keys())
        while missing and (message := next(messages, None)):
            missing.discard(message.delivery.identity)
        self._raise_folder_errors()
        return [key for key, copy in view.copies.items() if copy.delivery.identity in identities]

    def _keys_of_deliveries(self, view: FolderView, deliveries: Collection[Delivery]) -> list[int]:
        """All the folder's new mail is read, since a delivery may have several copies."""
        view.refresh(self.store.copies[view.source])
        view.ensure_listed()
        for _ in view.read(view.new_keys()):
            pass
        self._raise_folder_errors()
        return [key for key, copy in view.copies.items() if copy.delivery in deliveries]

    def _cancel_filing(self, inbox: FolderView, deliveries: Collection[Delivery]) -> None:
        """Keep later runs from finishing an interrupted move of these messages."""
        inbox.refresh(self.store.copies[inbox.source])
        self._raise_folder_errors()
        for key, (delivery, _) in inbox.copies.items():
            state = self.store.messages.get(delivery) if delivery in deliveries else None
            if state and (key in (state.filed_key, state.sorted_key) or not state.skip_filing):
                state = state.unsorted().finalised(inbox.is_junk, state.since)
                self.store.messages[delivery] = state._replace(status=LabelStatus.NO_LABEL)
        self.store.save()

    def _nearest(self, view: FolderView, others: list[FolderView]) -> FolderView:
        """The closest of `others` that mail can move to, and never one in another account."""
        levels = {each: levels_in_common(view, each) for each in others}
        for target in sorted(others, key=levels.__getitem__, reverse=True):
            is_near = levels[target] >= min(view.source.count("/"), target.source.count("/"))
            is_own = is_near or is_imap(view.source) or not target.followed.account
            if is_own and view.folder.can_move_to(target.folder):
                return target
        raise InputError(f"it is in {view.source}, where spamnb cannot move mail; move it yourself")

    def _move(
        self, view: FolderView, keys: list[int], target: FolderView, status: LabelStatus
    ) -> None:
        now, messages = int(time.time()), self.store.messages
        copies = [view.copies[key] for key in keys]
        # Save a conflict first, so that after a crash neither folder counts as the user's choice.
        for delivery, flags in copies:
            state = messages.get(delivery) or MessageState(view.is_junk, now, arrived=now)
            state = state.finalised(view.is_junk, now)._replace(keyword=keyword_code(flags))
            messages[delivery] = state._replace(status=LabelStatus.CONFLICT)
        view.followed.token = target.followed.token = None
        self.store.save()
        with view.recording_errors("move mail from"):
            view.folder.move(keys, target.folder)
            if view.folder.listing().keys() & keys:  # a mail program renamed it just then
                raise InputError("a message changed meanwhile; try again")
        self._raise_folder_errors()
        for key, (delivery, _) in zip(keys, copies, strict=True):
            del view.copies[key]
            state = messages[delivery].unsorted()
            messages[delivery] = state._replace(in_junk=target.is_junk, status=status)
        self.store.save()

    def _raise_folder_errors(self) -> None:
        if problems := self._errors.folders + self._errors.budgets:
            raise InputError(problems[0])
