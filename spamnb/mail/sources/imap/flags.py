"""The flags and junk keywords of an IMAP folder's messages."""

from collections.abc import Iterable, Sequence

from spamnb.mail.sources.flags import JUNK_KEYWORDS, NOT_JUNK_KEYWORDS, Flags
from spamnb.mail.sources.imap.account import Account
from spamnb.mail.sources.imap.session import OpenFolder


def _any_keyword(keywords: Sequence[str]) -> str:
    return "OR " * (len(keywords) - 1) + " ".join(f"KEYWORD {each}" for each in keywords)


# A search for each flag gives a line of numbers, where fetching them gives a line a message.
_SEARCHES = (
    *("UNSEEN", "ANSWERED", "FLAGGED", "DELETED", "DRAFT"),
    *map(_any_keyword, (JUNK_KEYWORDS, NOT_JUNK_KEYWORDS)),
)


def search_flags(account: Account, folder: OpenFolder) -> list[list[int]]:
    """The UIDs that have each flag."""
    return [account.search(folder, criteria) if folder.messages else [] for criteria in _SEARCHES]


def flags_by_uid(account: Account, folder: OpenFolder, uids: Iterable[int]) -> dict[int, Flags]:
    """List the UIDs first, or mail that arrives between the searches would be taken for read."""
    found = search_flags(account, folder)
    unseen, answered, flagged, deleted, draft, junk, not_junk = map(set, found)
    return {
        uid: Flags(
            uid not in unseen,
            uid in answered,
            uid in flagged,
            uid in deleted,
            uid in draft,
            uid in junk if (uid in junk) != (uid in not_junk) else None,
        )
        for uid in uids
    }
