"""Making words that look the same to a reader the same bytes. Text in and out is UTF-8.

`undisguise` leaves text readable, and is for what is stored. `fold` goes further, and is for
features. Both pass bytes that are not UTF-8 through.
"""

import re
import unicodedata
from functools import cache, lru_cache

from spamnb.memo import Memo

_ASCII = bytes(range(128))
_NOT_ASCII = re.compile(rb"[\x80-\xff][\x80-\xff]*+")  # found far faster than with a single "+"
_BLANK = "\u2800"  # a Braille cell without dots
_HAIR_SPACE = "\u200a"  # too thin to separate two words
_MAX_REPLACES = 24  # passes over a text. Past this many, one `translate` is faster
# These patterns are compiled at first use, which saves ASCII mail two milliseconds.
# Thai and Lao, Myanmar, Khmer, and Chinese and Japanese: each character stands as a word.
_UNSPACED = "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\u9fff\U00020000-\U0003ffff]"
_ACCENT = "[\u0300-\u036f]"
_RIGHT_TO_LEFT = "\u202e([^\u202c\n]*+)"  # an override, up to its end or that of the line


def undisguise(text: bytes) -> bytes:
    """The text without what a reader does not notice: invisible characters, marks that do not
    belong to their letters, and letters that pose as Latin ones.

    >>> undisguise("Ｖ\\u200bі𝐚g\\u064bra, café".encode()).decode()
    'Viagra, café'
    >>> undisguise("Скидка на iPhone".encode()).decode()
    'Скидка на iPhone'
    """
    if text.isascii():
        return text
    characters = set(_decode(text.translate(None, _ASCII)))
    if "\u202e" in characters:
        text = _encode(re.sub(_RIGHT_TO_LEFT, lambda found: found[1][::-1], _decode(text)))
    unusual = sorted(filter(_is_unusual, characters))
    if not unusual:
        return text
    text = _replaced(text, {each: plain for each in unusual if (plain := _plain(each)) != each})
    if any(_is_mark(each) and _plain(each) for each in unusual):
        text = _NOT_ASCII.sub(lambda run: _encode(_without_stray_marks(_decode(run[0]))), text)
    if look_alikes := [each for each in unusual if _latin(each) and _plain(each) == each]:
        text = _as_latin(text, look_alikes, characters)
    return text


def fold(text: bytes) -> bytes:
    """Lower case, with no accents, look-alikes or invisible characters, and symbols set apart.

    >>> fold("Ｖ\\u200bі𝐚grá".encode())
    b'viagra'
    >>> fold("免费 50€".encode()).decode().split()
    ['免', '费', '50', '€']
    """
    return (text if text.isascii() else _NOT_ASCII.sub(lambda run: _FOLDED[run[0]], text)).lower()


def _fold_run(run: bytes) -> bytes:
    characters = _decode(run)
    if any(map(_is_mark, characters)):
        characters = _without_stray_marks("".join(map(_plain, characters)))
    return b"".join(map(_fold_character, characters))


_FOLDED = Memo(_fold_run, 1 << 20)


@lru_cache(maxsize=1 << 14)
def _fold_character(character: str) -> bytes:
    category = unicodedata.category(character)
    if category == "Cs":  # a byte of an unknown charset
        return _encode(character)
    parts = unicodedata.normalize("NFKD", _plain(character)).casefold()
    plain = unicodedata.normalize("NFC", re.sub(_ACCENT, "", parts))[:4]
    # After the case is folded, so that a Russian or Greek word is still the same in either case.
    plain = "".join(_look_alikes().get(each) or _latin(each) or each for each in plain)
    stands_alone = not plain.isascii() and (category[0] not in "LMN" or re.match(_UNSPACED, plain))
    return (f" {plain} " if stands_alone else plain).encode()


@lru_cache(maxsize=1 << 14)
def _is_unusual(character: str) -> bool:
    return _plain(character) != character or _is_mark(character) or bool(_latin(character))


@lru_cache(maxsize=1 << 14)
def _plain(character: str) -> str:
    """Nothing for an invisible character, and ASCII for a styled form of it, such as 𝐚 or ａ."""
    from spamnb.text.unicode_tables import IGNORABLE

    category = unicodedata.category(character)
    if category[0] == "Z" or character == _BLANK:
        return "" if character == _HAIR_SPACE else " "
    if category in ("Cc", "Cf") or any(ord(character) in span for span in IGNORABLE):
        return ""
    compatible = unicodedata.normalize("NFKC", character)
    if character > "\xff" and len(compatible) == 1 and compatible != character:
        return compatible if compatible.isascii() else _latin(compatible) or character
    return character


def _latin(character: str) -> str:
    """The ASCII letter that a character, or else its capital, looks like; or nothing."""
    table = _look_alikes()
    letter = table.get(character) or table.get(character.upper(), "").lower()
    return letter if letter.isalpha() else ""


@cache
def _look_alikes() -> dict[str, str]:
    from spamnb.text.unicode_tables import LOOK_ALIKES

    return {each: plain for plain, characters in LOOK_ALIKES.items() for each in characters}


def _as_latin(text: bytes, look_alikes: list[str], characters: set[str]) -> bytes:
    """Replace look-alikes if they are mixed into Latin words, unless their script is in real use:
    then the text also has letters of it that look like no Latin one."""
    in_use = {_script(each) for each in characters if each.isalpha() and not _is_unusual(each)}
    posing = {each: _latin(each) for each in look_alikes if _script(each) not in in_use}
    if not posing:
        return text
    marked = _replaced(text, dict.fromkeys(posing, "\0"))
    return _replaced(text, posing) if re.search(rb"(?i)[a-z]\0|\0[a-z]", marked) else text


def _without_stray_marks(run: str) -> str:
    """Keep a mark only on a letter of its own script, where it may be a vowel, as in Hindi."""
    kept: list[str] = []
    base = ""
    for character in run:
        if not _is_mark(character):
            base = character
        elif not base:
            continue
        elif _script(character) != _script(base):
            if len(composed := unicodedata.normalize("NFC", kept[-1] + character)) == 1:
                kept[-1] = composed
            continue
        kept.append(character)
    return "".join(kept)


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"


def _script(character: str) -> str:
    """The first word of its name, such as LATIN or ARABIC: `unicodedata` has no Script property."""
    return unicodedata.name(character, "").partition(" ")[0]


def _replaced(text: bytes, replacements: dict[str, str]) -> bytes:
    if len(replacements) > _MAX_REPLACES:
        return _encode(_decode(text).translate(str.maketrans(replacements)))
    for old, new in replacements.items():
        text = text.replace(old.encode(), new.encode())
    return text


def _decode(text: bytes) -> str:
    return text.decode(errors="surrogateescape")


def _encode(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
