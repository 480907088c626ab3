"""Folding text, so that words which look the same to a reader are the same bytes."""

import re
import unicodedata
from functools import lru_cache

_NOT_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff]*+")  # written so, it is found far faster
# Cyrillic and Greek letters that pass for Latin ones, in either case, and Latin small capitals.
_LOOK_ALIKES = str.maketrans(
    "авекмнорстухіјѕԁԛԝһ" + "αβεζηικμνορτυχ" + "ıɑɡᴀʙᴄᴅᴇꜰɢʜɪᴊᴋʟᴍɴᴏᴘʀꜱᴛᴜᴠᴡʏᴢ" + "‘’“”–—",
    "abekmhopctyxijsdqwh" + "abezhikmvoptyx" + "iagabcdefghijklmnoprstuvwyz" + "''\"\"--",
)
# Thai and Lao, Myanmar, Khmer, and Chinese and Japanese: each character stands as a word.
# These two are compiled at first use, which saves plain ASCII mail two milliseconds.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\U00020000-\U0003ffff]"
# Accents, and marks that only join or select a variant.
_DECORATION = "[\u0300-\u036f\ufe00-\ufe0f\U000e0100-\U000e01ef\u115f\u1160]"


def fold(text: bytes) -> bytes:
    """Lower case, with no accents, look-alikes or invisible characters, and symbols set apart.

    >>> fold("Ｖ\\u200bі𝐚grá".encode())
    b'viagra'
    >>> fold("免费 50€".encode()).decode().split()
    ['免', '费', '50', '€']
    """
    return (text if text.isascii() else _NOT_ASCII.sub(_fold_run, text)).lower()


def _fold_run(run: re.Match[bytes]) -> bytes:
    return b"".join(map(_fold_character, run[0].decode(errors="surrogateescape")))


@lru_cache(maxsize=1 << 14)
def _fold_character(character: str) -> bytes:
    category = unicodedata.category(character)
    if category == "Cs":  # a byte of an unknown charset
        return character.encode(errors="surrogateescape")
    if category == "Cf":
        return b""
    parts = unicodedata.normalize("NFKD", character).casefold()
    plain = unicodedata.normalize("NFC", re.sub(_DECORATION, "", parts))[:4].translate(_LOOK_ALIKES)
    stands_alone = not plain.isascii() and (category[0] not in "LMN" or re.match(_UNSPACED, plain))
    return (f" {plain} " if stands_alone else plain).encode()
