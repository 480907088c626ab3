"""Flags and duplicates that override the label given to a whole mailbox.

Each function counts its overrides in `counts`, keyed by the text that the user is shown.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from spamnb.mail.identity import identity_of
from spamnb.mail.mime import MAX_HEADER_BYTES, parse
from spamnb.mail.sources.flags import FlagReader, Flags, is_server_placeholder
from spamnb.mail.sources.labelled import Labelled, LabelName
from spamnb.mail.sources.messages import RawMessage, name_in_errors

_DATE = re.compile(rb"[\r\n](?i:date)[ \t]*+:((?:[^\r\n]|\r?\n[ \t]){0,200})")
_NOT_DIGITS = bytes(byte for byte in range(256) if byte not in b"0123456789")


def labelled_by_flags(
    source: str, mail: Iterable[RawMessage], label: LabelName, counts: Counter[str]
) -> Iterator[Labelled]:
    """Label a source's mail. A single message takes the label as given, whatever its flags."""
    with name_in_errors(source):
        reader = FlagReader(source)
    for message in mail:
        flags = Flags()
        if message.origin != source:
            flags = message.flags or reader.flags(message.origin, message.raw)
        if is_server_placeholder(message.raw):
            counts["left out: a mail server's placeholder"] += 1
        elif reason := _why_left_out(flags, label):
            counts[f"left out: {reason}"] += 1
        elif flags.junk and label == "ham":
            counts["taken as spam: under --ham, but marked as junk"] += 1
            yield Labelled(message.origin, message.raw, "spam")
        else:
            yield Labelled(message.origin, message.raw, label)


def _why_left_out(flags: Flags, label: LabelName) -> str | None:
    if flags.deleted:  # often by a move to the other mailbox
        return "marked as deleted, or in Trash"
    if flags.junk:  # even if Gmail calls it sent, as it does spam that forges the user's address
        return None
    if flags.draft or flags.sent:
        return "sent mail, drafts and chats"
    # It is not ham either: mail programs set this keyword on whatever their own filter let through.
    if flags.junk is False and label == "spam":
        return "under --spam, but marked as not junk"
    if flags.unknown_labels and label == "ham":
        return "Gmail labels in an unknown language; export again with Takeout set to English"
    return None


def without_ham_given_as_spam(mail: Iterable[Labelled], counts: Counter[str]) -> Iterator[Labelled]:
    """Drop ham that came earlier as spam: an archive of all mail often holds the junk too."""
    spam: dict[bytes, set[int]] = {}  # identities, by the digits of the Date field
    for message in mail:
        # Copies have the same date, so most ham need not be parsed here.
        found = _DATE.search(b"\n" + message.raw[:MAX_HEADER_BYTES])
        date = found[1].translate(None, _NOT_DIGITS) if found else b""
        if message.label == "spam":
            spam.setdefault(date, set()).add(identity_of(parse(message.raw)))
        elif date in spam and identity_of(parse(message.raw)) in spam[date]:
            counts["not taken as ham: also given or marked as spam"] += 1
            continue
        yield message
