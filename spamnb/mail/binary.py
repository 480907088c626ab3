"""Telling mail and plain text from data that would only be learnt as noise."""

import re

_SAMPLE_BYTES = 8192
_USE_IMAP = "read this mailbox through the server, as imaps://USER@HOST/FOLDER"
_UNPACK = "unpack or export the mail in it first"
_NAME_MAIL = "name a message or a mailbox"
_TRAIN_AGAIN = "train on the mail that it was made from"
_BY_MAGIC = {
    b"CRYPTED\x03\x07": f"encrypted by Dovecot; {_USE_IMAP}",
    b"Dovecot-LZ4": f"compressed by Dovecot; {_USE_IMAP}",
    b"\x1f\x8b": f"compressed with gzip; {_UNPACK}",
    b"\xfd7zXZ\x00": f"compressed with xz; {_UNPACK}, or {_USE_IMAP}",
    b"\x28\xb5\x2f\xfd": f"compressed with zstd; {_UNPACK}, or {_USE_IMAP}",
    **{
        b"BZh%d1AY&SY" % level: f"compressed with bzip2; {_UNPACK}, or {_USE_IMAP}"
        for level in range(1, 10)
    },
    b"PK\x03\x04": f"a zip archive; {_UNPACK}",
    b"!BDN": f"an Outlook data file; {_UNPACK}",
    b"\xd0\xcf\x11\xe0": f"an Outlook or Office file; {_UNPACK}",
    **dict.fromkeys(
        [b"\xff\xfe", b"\xfe\xff"], "UTF-16 text, which mail never is; save it as UTF-8"
    ),
    b"SQLite format 3\x00": f"a database, not mail; {_NAME_MAIL}",
    # These can start with kilobytes of text.
    **dict.fromkeys([b"%PDF-1.", b"%PDF-2."], f"a PDF document, not mail; {_NAME_MAIL}"),
    **dict.fromkeys([b"\xff\xd8\xff", b"\x89PNG\r\n"], f"an image, not mail; {_NAME_MAIL}"),
}
_MAGIC = tuple(_BY_MAGIC)
_BERKELEY_DB = (b"\x62\x31\x05\x00", b"\x00\x05\x31\x62")  # a B-tree, in either byte order
# Most mail starts with one of these, and needs no further check.
_COMMON_STARTS = (b"From ", b"From:", b"Return-Path:", b"Received:", b"Delivered-To:", b"Subject:")
_MAIL_FIELD = rb"(?i)(?:^|[\r\n])(?:from|to|subject|date|received|message-id|content-type)[ \t]*:"
_WORD_LIST = rb"(?:\S+ \d+ \d+ \d{8}\r?\n){4}"  # as `bogoutil -d` prints it
# Control bytes that text lacks. It may hold backspace, ISO 2022 shifts, and DOS's end of file.
_CONTROLS = bytes([*range(8), *range(16, 26), *range(28, 32), 127])


def why_not_mail(raw: bytes) -> str | None:
    r"""What these bytes are and what to do instead, or None for mail or plain text.

    Only the start is looked at, and nothing after a field of a mail header: whatever a sender puts
    in a message, it is still mail.

    >>> why_not_mail(b"Subject: hi\n\n" + bytes(99)), why_not_mail("Привет".encode("koi8-r"))
    (None, None)
    >>> why_not_mail(bytes(99))
    'it is binary data, not mail; name a message or a mailbox'
    """
    if raw.startswith(_MAGIC):
        return next(f"it is {what}" for magic, what in _BY_MAGIC.items() if raw.startswith(magic))
    if raw.startswith(_COMMON_STARTS):
        return None
    sample = raw[:_SAMPLE_BYTES]
    if sample[257:263] in (b"ustar\0", b"ustar ") and b"\0" in sample[:257]:
        return "it is a tar archive; unpack it first"
    if sample[12:16] in _BERKELEY_DB or re.match(_WORD_LIST, sample):
        return f"it is a database such as bogofilter's word list, not mail; {_TRAIN_AGAIN}"
    if _is_binary(sample) and _is_binary(re.split(_MAIL_FIELD, sample, maxsplit=1)[0]):
        return f"it is binary data, not mail; {_NAME_MAIL}"
    return None


def _is_binary(sample: bytes) -> bool:
    """Of random bytes 9% are control characters, and text may have a few by accident."""
    if not (controls := len(sample) - len(sample.translate(None, _CONTROLS))):
        return False
    if "\ufffd" in sample.decode(errors="replace")[:-1]:  # the sample may end inside a character
        return controls > max(1, 0.02 * len(sample))
    return controls > max(8, 0.1 * len(sample))
