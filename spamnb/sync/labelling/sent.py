"""Learning from the Sent folder whom the user writes to, and about what.

Sent mail, learnt as it is, would make the user's own address a sign of ham, and spammers forge
that. So a *synthetic reply* is learnt in its place: from the recipients, quoting the text.
"""

import re
import time

from spamnb.filter import SpamFilter
from spamnb.mail.addresses import addresses_in
from spamnb.mail.excerpt import excerpt_of
from spamnb.mail.header import MAX_RECIPIENTS
from spamnb.mail.mime import Message, parse
from spamnb.sync.state.messages import SENT, Delivery, LabelStatus, MessageState
from spamnb.sync.state.store import SyncStore
from spamnb.sync.view import FolderView, batches

_NO_TEXT = b"\nSubject:\n\n"
_FORWARD = re.compile(rb"\[?(?:fwd?|wg|tr|rv|enc) ?:", re.IGNORECASE)


def synthetic_reply(sent: Message) -> bytes | None:
    r"""The reply to a sent message. None for a note to self, or an automatic reply.

    Bcc lists all the recipients, who become known senders, and To is the user.

    >>> sent = b"From: me@example.org\nTo: Ann <ann@example.net>\nSubject: Tea\n\nAt four?"
    >>> synthetic_reply(parse(sent)).splitlines()[:3]
    [b'From: Ann <ann@example.net>', b'Bcc: ann@example.net', b'To: me@example.org']
    """
    named, excerpt = sent.root.named, excerpt_of(sent)
    own = _names_by_address(sent, b"from", b"sender", b"reply-to")
    recipients = {
        address: name
        for address, name in _names_by_address(sent, b"to", b"cc", b"bcc").items()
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
    has_attached_mail = any(part.media_type == b"message/rfc822" for part in sent.root.walk())
    if has_attached_mail or _FORWARD.match(excerpt.subject):  # what is forwarded may well be spam
        return b"\n".join(lines) + _NO_TEXT
    return b"\n".join([*lines, b"Subject: " + excerpt.subject, b"", excerpt.text])


def learn_sent(spam_filter: SpamFilter, store: SyncStore, view: FolderView) -> int:
    """Learn the replies to a Sent folder's new messages. Return how many there are.

    Each is stored under the sent message's identity, so that `forget` on that message erases it.
    """
    count, now = 0, int(time.time())
    for batch in batches(view.read(view.new_keys())):
        labels = spam_filter.labels_of(message.delivery.identity for message in batch)
        replies = {}
        for message in batch:
            identity = message.delivery.identity
            state = store.messages.get(Delivery(identity, SENT))
            is_done = (state and not state.is_waiting) or store.is_forgotten(identity)
            reply = None if is_done else synthetic_reply(parse(message.raw))
            # Format 1 learnt every reply that has a text, so one that is missing was forgotten.
            if reply and (not state or identity in labels or reply.endswith(_NO_TEXT)):
                replies[identity] = reply
        if replies:
            count += spam_filter.learn_synthetic_replies(replies, "ham").count("new")
        for message in batch:
            key, sent = message.key, Delivery(message.delivery.identity, SENT)
            view.copies[key] = view.copies[key]._replace(delivery=sent)
            store.messages[sent] = MessageState(False, now, LabelStatus.FINAL)
        store.save_if_due()
    return count


def _names_by_address(message: Message, *fields: bytes) -> dict[bytes, bytes]:
    found = (addresses_in(message.root.named.get(field, b"")) for field in fields)
    return {address: name for people in found for name, address in people if b"@" in address}
