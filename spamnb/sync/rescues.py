"""Finding mail that has left Junk for a folder that is not followed. That is a rescue too."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from spamnb.errors import InputError
from spamnb.filter import Origin, SpamFilter
from spamnb.mail.sources.messages import RawMessage, naming
from spamnb.sync.folder import Folder
from spamnb.sync.mailboxes import Mailboxes
from spamnb.sync.plan import MOSTLY_SPAM
from spamnb.sync.roles import Use
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import Delivery, Stage
from spamnb.sync.vetting import SAMPLE_SIZE, is_disposal, is_mostly_spam


def learn_rescues(
    spam_filter: SpamFilter,
    state: SyncState,
    mailboxes: Mailboxes,
    junk: Sequence[str],
    missing: set[Delivery],
    now: int,
) -> int:
    """Look for the `missing` near these spam folders, and learn them as ham. Return how many."""
    rescued = 0
    arrivals = {state.tracks[delivery].arrived for delivery in missing}
    for source in _candidates(state, mailboxes, junk):
        # What is not followed may be anything, and no failure to read it is sync's.
        with suppress(InputError), naming(source):
            folder = mailboxes.open(source)
            found = dict(_moved_in(folder, state.plan.last_run, arrivals, missing))
            if not found or is_disposal([*found.values()]):
                continue
            if not is_mostly_spam(spam_filter, _sample(folder)):
                spam_filter.learn_from(Origin.PERSON, found.values(), ["ham"] * len(found), False)
                for delivery in found:
                    track = state.tracks[delivery]._replace(in_junk=False, since=now, filed=0)
                    state.tracks[delivery] = track._replace(stage=Stage.SETTLED, pinned=True)
                missing, rescued = missing - found.keys(), rescued + len(found)
    return rescued


def find_in_trash(
    state: SyncState, mailboxes: Mailboxes, junk: Sequence[str], missing: set[Delivery]
) -> set[Delivery]:
    arrivals = {state.tracks[delivery].arrived for delivery in missing}
    found: set[Delivery] = set()
    for source, use in _uses_beside(mailboxes, junk).items():
        if use == "trash":
            with suppress(InputError), naming(source):
                moved = _moved_in(mailboxes.open(source), state.plan.last_run, arrivals, missing)
                found.update(delivery for delivery, _ in moved)
    return found


def _candidates(state: SyncState, mailboxes: Mailboxes, junk: Sequence[str]) -> list[str]:
    """The user's own folders, and Gmail's All Mail, which shows neither Spam nor Trash."""
    plan = state.plan
    return [
        source
        for source, use in _uses_beside(mailboxes, junk).items()
        if use in ("inbox", "own") or (use == "archive view" and "/[" in source)
        if source not in plan.folders and plan.left_out.get(source) != MOSTLY_SPAM
    ]


def _uses_beside(mailboxes: Mailboxes, sources: Sequence[str]) -> dict[str, Use]:
    uses: dict[str, Use] = {}
    for source in sources:
        with suppress(InputError), naming(source):
            uses |= mailboxes.uses_beside(source)[1]
    return uses


def _moved_in(
    folder: Folder, since: int, arrivals: Collection[int], wanted: set[Delivery]
) -> Iterator[tuple[Delivery, bytes]]:
    for entry in folder.read(folder.moved_in(since, arrivals)):
        if (
            isinstance(entry.mail, RawMessage)
            and (delivery := Delivery.of(entry.mail.raw)) in wanted
        ):
            yield delivery, entry.mail.raw


def _sample(folder: Folder) -> Iterator[bytes]:
    entries = folder.read([*folder.listing()][-SAMPLE_SIZE:])
    return (entry.mail.raw for entry in entries if isinstance(entry.mail, RawMessage))
