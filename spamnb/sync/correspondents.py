"""Learning from Sent whom the user writes to, and about what.

Sent mail, learnt as it is, would make the user's own address a sign of ham, and spammers forge
that. So what is learnt is the reply that may be expected: from the recipients, quoting the text.
"""

import re
import time

from spamnb.filter import SpamFilter
from spamnb.mail.addresses import addresses_in
from spamnb.mail.excerpt import excerpt_of
from spamnb.mail.header import MAX_RECIPIENTS
from spamnb.mail.mime import Message, parse
from spamnb.sync.state import SyncState
from spamnb.sync.tracks import FORGOTTEN, SENT, Delivery, Stage, Track
from spamnb.sync.view import View, chunks

_NO_TEXT = b"\nSubject:\n\n"
_FORWARD = re.compile(rb"\[?(?:fwd?|wg|tr|rv|enc) ?:", re.IGNORECASE)


def expected_reply(sent: Message) -> bytes | None:
    r"""None for what is no letter to someone else: a note to self, or an automatic reply.

    Bcc lists all the recipients, who are known senders from then on, and To is the user.

    >>> sent = b"From: me@example.org\nTo: Ann <ann@example.net>\nSubject: Tea\n\nAt four?"
    >>> expected_reply(parse(sent)).splitlines()[:3]
    [b'From: Ann <ann@example.net>', b'Bcc: ann@example.net', b'To: me@example.org']
    """
    named, excerpt = sent.root.named, excerpt_of(sent)
    own = _people(sent, b"from", b"sender", b"reply-to")
    recipients = {
        address: name
        for address, name in _people(sent, b"to", b"cc", b"bcc").items()
        if address not in own and not (name and name in own.values())
    }
    if not recipients or named.get(b"auto-submitted", b"no").strip().lower() != b"no":
        return None
    address, name = next(iter(recipients.items()))
    user, _, domain = address.rpartition(b"@")
    is_colleague = any(each.endswith(b"@" + domain) for each in own)
    lines = [b"From: %b <%b>" % (name, user if is_colleague else address)]
    lines += [b"Bcc: " + each for each in recipients][:MAX_RECIPIENTS]
    lines += [b"To: " + each for each in own][:1]
    if date := named.get(b"date"):
        lines.append(b"Date: " + date)
    if thread := named.get(b"message-id", b"").partition(b"@")[0]:
        lines.append(b"In-Reply-To: " + thread)
    has_attached = any(part.media_type == b"message/rfc822" for part in sent.root.walk())
    if has_attached or _FORWARD.match(excerpt.subject):  # what is forwarded may well be spam
        return b"\n".join(lines) + _NO_TEXT
    return b"\n".join([*lines, b"Subject: " + excerpt.subject, b"", excerpt.text])


def learn_sent(spam_filter: SpamFilter, state: SyncState, view: View) -> int:
    """Learn the replies to a Sent folder's new messages. Return how many there are.

    Each is held under the sent message's identity, so that `forget` on that message erases it.
    """
    count, now = 0, int(time.time())
    for chunk in chunks(view.read(view.new_keys())):
        held = spam_filter.labels_of(message.delivery.identity for message in chunk)
        replies = {}
        for message in chunk:
            identity = message.delivery.identity
            track = state.tracks.get(Delivery(identity, SENT))
            is_done = (track and not track.is_waiting) or Delivery(
                identity, FORGOTTEN
            ) in state.tracks
            reply = None if is_done else expected_reply(parse(message.mail.raw))
            # Format 1 learnt every reply that has a text, so one that is missing was forgotten.
            if reply and (not track or identity in held or reply.endswith(_NO_TEXT)):
                replies[identity] = reply
        if replies:
            count += spam_filter.learn_stand_ins(replies, "ham").count("new")
        for message in chunk:
            key, sent = message.entry.key, Delivery(message.delivery.identity, SENT)
            view.copies[key] = view.copies[key]._replace(delivery=sent)
            state.tracks[sent] = Track(False, now, Stage.SETTLED)
        state.save_if_due()
    return count


def _people(message: Message, *fields: bytes) -> dict[bytes, bytes]:
    """The names in these fields, by address."""
    found = (addresses_in(message.root.named.get(field, b"")) for field in fields)
    return {address: name for people in found for name, address in people if b"@" in address}
