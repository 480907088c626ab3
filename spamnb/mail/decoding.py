"""Undoing what mail does to text: transfer encodings, charsets and encoded words.

Text comes out as UTF-8 bytes. Bytes in no known charset pass through as they are, since they are
still evidence.
"""

import binascii
import encodings
import re
from collections.abc import Callable
from contextlib import suppress
from encodings.aliases import aliases

import webencodings

Decoder = Callable[[bytes, bytes], bytes]  # from a text and the name of its charset to UTF-8

# Charsets that mail still uses, and that browsers refuse.
_MAIL_CHARSETS = {"utf-7": "utf-7", "unicode-1-1-utf-7": "utf-7", "iso-2022-kr": "iso2022-kr"}
_MAIL_CHARSETS |= {"csiso2022kr": "iso2022-kr", "hz-gb-2312": "hz"}
_MAIL_CHARSETS |= dict.fromkeys(["gb2312", "gbk"], "gb18030")
# Browsers read half-width katakana in these, which Python does only in its extended codec.
_JAPANESE_LABELS = ("iso-2022-jp", "csiso2022jp")
_CODECS = {name for name in aliases.values() if not name.endswith("_codec")}
_CODECS -= {"ascii", "mbcs", "rot_13", "tactis"}  # these are no charsets, or have no codec

_ENCODED_WORD = rb"=\?([^?\s*]++)[^?\s]*+\?([bBqQ])\?([^?]*+)\?="
_ENCODED_WORDS = re.compile(rb"%s(?:\s*+%s){0,200}" % (_ENCODED_WORD, _ENCODED_WORD))
_PADDED_BREAK = re.compile(rb"=[ \t]++(?=\r?\n)")
_HALF_CHARACTER = r"[\ud800-\udc7f\udd00-\udfff]"  # surrogates that stand for no byte
_DECLARED = r"""(?i)\ncontent-type:.{0,200}?\s{0,20}charset=["']?+(?!us-ascii)([\w-]++)"""
_MAX_PADDING = 500  # past this many, padding is a ploy to waste time, and is ignored
_NOT_BASE64 = bytes(range(256)).translate(
    None, b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="
)


def from_base64(encoded: bytes) -> bytes:
    """Decode as mail readers do: past stray bytes, missing padding, and padding in the middle.

    >>> from_base64(b"SGk=IHRo!ZXJl")
    b'Hi there'
    """
    runs = encoded.translate(None, _NOT_BASE64).split(b"=", _MAX_PADDING)
    runs[-1] = runs[-1].replace(b"=", b"")
    whole = (run[:-1] if len(run) % 4 == 1 else run for run in runs if run)
    return b"".join(binascii.a2b_base64(run + b"==") for run in whole)


def from_transfer_encoding(body: bytes, encoding: bytes) -> bytes:
    if encoding == b"base64":
        return from_base64(body)
    if encoding == b"quoted-printable":
        return binascii.a2b_qp(_PADDED_BREAK.sub(b"=", body))
    return body


def to_utf8(text: bytes, charset: bytes) -> bytes:
    """The names of charsets are those that browsers know, and then those that Python does.

    >>> to_utf8(b"caf\\xe9", b"Latin1").decode(), to_utf8(b"\\x96\\xb3", b"cp932").decode()
    ('café', '無')
    """
    if _label(charset) in _JAPANESE_LABELS:
        return text.decode("iso2022-jp-ext", "replace").encode()
    decoded = from_web_charset(text, charset)
    if decoded is text and (codec := _python_codec(_label(charset))) and _needs(text, codec):
        return text.decode(codec, "replace").encode(errors="replace")
    return decoded


def from_web_charset(text: bytes, charset: bytes) -> bytes:
    """`to_utf8` without Python's names. Identities depend on it, so it cannot change."""
    label = _label(charset)
    if label in _MAIL_CHARSETS:
        return text.decode(_MAIL_CHARSETS[label], "replace").encode(errors="replace")
    encoding = None if label in ("", "us-ascii") else webencodings.lookup(label)
    if encoding is None or encoding.name == "replacement":
        return text
    return webencodings.decode(text, encoding, errors="replace")[0].encode()


def _label(charset: bytes) -> str:
    return charset.decode("latin-1").partition("(")[0].strip().lower()


def _python_codec(label: str) -> str | None:
    """Not by `codecs.lookup`, which keeps every name that it is asked for, and knows Punycode."""
    if label in ("", "us-ascii", "utf-8"):
        return None
    name = encodings.normalize_encoding(label[:40].removeprefix("x-"))
    name = re.sub("^(?:windows|ms|ibm|cp)_?(?=[0-9])", "cp", name)
    codec = aliases.get(name) or aliases.get(name.replace("_", "")) or name
    return codec if codec in _CODECS else None


def _needs(text: bytes, codec: str) -> bool:
    """False for text that is readable as it is: a mail reader may not know the name at all."""
    if b"\x1b" in text if "2022" in codec else b"\0" in text and codec.startswith("utf"):
        return True
    try:
        text.decode()
    except UnicodeError:
        return b"Aa1".decode(codec, "replace") == "Aa1"
    return False


def from_flowed(text: bytes) -> bytes:
    r"""Join the lines of `format=flowed; delsp=yes` (RFC 3676), which may break inside a word.

    >>> from_flowed(b"> Via \n> gra  \n> now\n-- \nAnn")
    b'> Viagra now\n-- \nAnn'
    """
    return re.sub(rb" (?<!\n-- )\r?\n>*+ ?", b"", text)


def from_text(message: str) -> bytes:
    """A message that was given as text: in UTF-8, but for a body that declares another charset.

    >>> from_text("Content-Type: text/plain; charset=latin1\\n\\ncafé")[-4:]
    b'caf\\xe9'
    """
    if message.isascii():
        return message.encode()
    message = re.sub(_HALF_CHARACTER, "\ufffd", message)
    declared = set(map(webencodings.lookup, set(re.findall(_DECLARED, "\n" + message))))
    if len(declared) == 1 and (encoding := declared.pop()) and "utf" not in encoding.name:
        with suppress(UnicodeError):  # then it was not decoded as it declares
            header, *body = re.split(r"(?<=\n)(?=\r?\n)", message, maxsplit=1)
            encoded, _ = encoding.codec_info.encode("".join(body), "surrogateescape")
            return header.encode(errors="surrogateescape") + encoded
    return message.encode(errors="surrogateescape")


def from_encoded_words(value: bytes, decode: Decoder = to_utf8) -> bytes:
    """Decode the encoded words of a header field (RFC 2047).

    >>> from_encoded_words(b"Re: =?utf-8?q?caf=C3?= =?utf-8?b?qQ==?=!").decode()
    'Re: café!'
    """
    if b"=?" not in value:
        return value
    return _ENCODED_WORDS.sub(lambda words: _decode_adjacent(words, decode), value)


def _decode_adjacent(words: re.Match[bytes], decode: Decoder) -> bytes:
    """Words in one charset are joined before it is applied: senders split them mid-character."""
    runs: list[tuple[bytes, list[bytes]]] = []
    for charset, encoding, text in re.findall(_ENCODED_WORD, words[0]):
        if not runs or runs[-1][0] != charset:
            runs.append((charset, []))
        runs[-1][1].append(from_base64(text) if encoding in b"bB" else binascii.a2b_qp(text, True))
    return b"".join(decode(b"".join(texts), charset) for charset, texts in runs)
