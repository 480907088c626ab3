"""When a message does not take the label that was given to its mailbox.

Each function counts its exceptions in a tally, under the words that tell a user of them.
"""

from collections import Counter
from collections.abc import Iterable, Iterator

from spamnb.mail.identity import identity_of
from spamnb.mail.mime import parse
from spamnb.mail.sources.flags import FlagReader, Flags, is_folder_data
from spamnb.mail.sources.labelled import Label, Labelled
from spamnb.mail.sources.messages import RawMessage, naming


def by_marks(
    source: str, mail: Iterable[RawMessage], label: Label, tally: Counter[str]
) -> Iterator[Labelled]:
    """Label a source's mail. A single message takes the label as given, whatever its marks."""
    with naming(source):
        reader = FlagReader(source)
    for found in mail:
        flags = Flags()
        if found.origin != source:
            flags = found.flags or reader.flags(found.origin, found.raw)
        if is_folder_data(found.raw):
            tally["left out: a mail server's placeholder"] += 1
        elif reason := _why_left_out(flags, label):
            tally[f"left out: {reason}"] += 1
        elif flags.junk and label == "ham":
            tally["taken as spam: under --ham, but marked as junk"] += 1
            yield Labelled(found.origin, found.raw, "spam")
        else:
            yield Labelled(found.origin, found.raw, label)


def _why_left_out(flags: Flags, label: Label) -> str | None:
    if flags.deleted:  # often by a move to the other mailbox
        return "marked as deleted, or in Trash"
    if flags.junk:  # even if Gmail calls it sent, as it does spam that forges the user's address
        return None
    if flags.draft or flags.sent:
        return "sent mail, drafts and chats"
    # It is not ham either: mail programs put this mark on whatever their own filter let through.
    if flags.junk is False and label == "spam":
        return "under --spam, but marked as not junk"
    if flags.unknown_labels and label == "ham":
        return "Gmail labels in an unknown language; export again with Takeout set to English"
    return None


def spam_over_ham(mail: Iterable[Labelled], tally: Counter[str]) -> Iterator[Labelled]:
    """Drop ham that came earlier as spam: an archive of all mail often holds the junk too."""
    spam: set[int] = set()
    for message in mail:
        if message.label == "spam":
            spam.add(identity_of(parse(message.raw)))
        elif spam and identity_of(parse(message.raw)) in spam:
            tally["not taken as ham: also given or marked as spam"] += 1
            continue
        yield message
