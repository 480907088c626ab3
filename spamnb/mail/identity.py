"""What makes two files the same message, after delivery, added headers, moving or conversion.

Stored ledgers hold these digests, and the messages are gone: the recipe cannot change.
"""

import hashlib

from spamnb.mail.decoding import from_encoded_words, from_web_charset
from spamnb.mail.excerpt import MAX_TEXT_BYTES
from spamnb.mail.fields import without_verdict
from spamnb.mail.mime import Message

# Line endings and folding change on the way, and an mbox quotes lines with ">".
_CHANGEABLE = b' \t\r\n>"'


def identity_of(message: Message) -> int:
    """64 bits from the sender's own fields and the content. Message-ID alone can be forged."""
    root = message.root
    subject = from_encoded_words(root.named.get(b"subject", b""), from_web_charset)
    pieces = [without_verdict(subject), *root.stray]
    for name in (b"from", b"date", b"message-id" if b"message-id" in root.named else b"to"):
        pieces.append(from_encoded_words(root.named.get(name, b""), from_web_charset))
    for part in root.walk():
        if not part.parts:
            # Decoded, because a relay may turn 8bit into quoted-printable or base64.
            is_text = (
                part.media_type.startswith(b"text/") and part.end - part.start < MAX_TEXT_BYTES
            )
            pieces.append(part.content() if is_text else part.source[part.start : part.end])
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece.translate(None, _CHANGEABLE))
        digest.update(b"\n")
    return int.from_bytes(digest.digest()[:8], signed=True)
