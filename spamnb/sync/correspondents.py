"""Learning from Sent whom the user writes to, and about what.

Sent mail, learnt as it is, would make the user's own address a sign of ham, and spammers forge
that. So what is learnt is the reply that may be expected: from the recipients, quoting the text.
"""

import re
from collections.abc import Sequence
from email.utils import getaddresses

from spamnb.filter import SpamFilter
from spamnb.filter.teaching import Outcome
from spamnb.mail.decoding import from_encoded_words
from spamnb.mail.excerpt import excerpt_of
from spamnb.mail.identity import identity_of
from spamnb.mail.mime import Message, parse

_MOST_RECIPIENTS = 10
_FIELD_BYTES = 4000
_FORWARD = re.compile(rb"\[?(?:fwd?|wg|tr|rv|enc) ?:", re.IGNORECASE)


def expected_reply(sent: Message) -> bytes | None:
    r"""None for what is no letter to someone else: a note to self, a forward, an automatic reply.

    >>> sent = b"From: me@example.org\nTo: Ann <ann@example.net>\nSubject: Tea\n\nAt four?"
    >>> expected_reply(parse(sent)).splitlines()[:2]
    [b'From: Ann <ann@example.net>', b'Subject: Tea']
    """
    named, excerpt = sent.root.named, excerpt_of(sent)
    if (
        named.get(b"auto-submitted", b"no").strip().lower() != b"no"
        or _FORWARD.match(excerpt.subject)
        or any(part.media_type == b"message/rfc822" for part in sent.root.walk())
    ):
        return None
    own = _people(sent, b"from", b"sender", b"reply-to")
    own_domains = {address.rpartition(b"@")[2] for address in own}
    lines = []
    for address, name in _people(sent, b"to", b"cc", b"bcc").items():
        if address not in own and not (name and name in own.values()):
            user, _, domain = address.rpartition(b"@")
            lines.append(b"From: %b <%b>" % (name, user if domain in own_domains else address))
    if not lines:
        return None
    lines = [*lines[:_MOST_RECIPIENTS], b"Subject: " + excerpt.subject]
    if thread := named.get(b"message-id", b"").partition(b"@")[0]:
        lines.append(b"In-Reply-To: " + thread)
    return b"\n".join([*lines, b"", excerpt.text])


def learn_correspondents(spam_filter: SpamFilter, sent: Sequence[bytes]) -> list[Outcome]:
    """Each reply is the program's own label, under the sent message's identity for `forget`."""
    replies = {
        identity_of(message): reply
        for message in map(parse, sent)
        if (reply := expected_reply(message))
    }
    return spam_filter.learn_stand_ins(replies, "ham") if replies else []


def _people(message: Message, *fields: bytes) -> dict[bytes, bytes]:
    """The names in these fields, by address."""
    people = {}
    for field in fields:
        value = message.root.named.get(field, b"")[:_FIELD_BYTES].decode("latin-1")
        if value.count("(") + value.count(":") > 100:  # the parser recurses into each
            continue
        for name, address in getaddresses([value]):
            if "@" in address:
                decoded = from_encoded_words(name.encode("latin-1"))
                people[address.encode("latin-1").lower()] = b" ".join(decoded.split())
    return people
