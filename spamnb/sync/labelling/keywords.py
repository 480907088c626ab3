"""Telling a junk or not-junk keyword that a person set from one that their mail program set."""

from collections.abc import Sequence

from spamnb.mail.sources.flags import Flags
from spamnb.sync.state.messages import UNKNOWN, MessageState, keyword_code
from spamnb.sync.view import FolderView

MIN_AUTOMATIC_KEYWORDS = 10


def not_junk_is_automatic(ham: Sequence[FolderView]) -> bool:
    """Thunderbird's and Apple Mail's own filters put a not-junk keyword on all that they pass."""
    return (
        sum(flags.junk is False for view in ham for flags in view.flags()) >= MIN_AUTOMATIC_KEYWORDS
    )


def read_keyword(
    state: MessageState, view: FolderView, flags: Flags, ignores_not_junk: bool
) -> tuple[MessageState, bool | None]:
    """The updated state, and the keyword that a person has just set: True for junk, or None.

    A person's keyword is not recorded here but after training, so a killed run sees it again.
    """
    if state.keyword == UNKNOWN and view.listing:  # format 1: it may be older than the label
        return state._replace(keyword=keyword_code(flags)), None
    if flags.junk is None or flags.junk == state.keyword:
        return state, None
    # Mail programs mark all that reaches Junk as junk, but never clear such a mark unasked.
    was_junk = state.keyword == 1 or state.in_junk
    if view.is_junk if flags.junk else (ignores_not_junk and not was_junk):
        return state._replace(keyword=keyword_code(flags)), None
    return state, flags.junk
