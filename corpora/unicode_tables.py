"""Write spamnb/text/unicode_tables.py from the Unicode data in ICU. Needs PyICU (python3-icu).

python3 corpora/unicode_tables.py > spamnb/text/unicode_tables.py
"""

import re
import string
import sys
from collections import defaultdict

import icu

TEMPLATE = '''\
"""Two of Unicode's tables that `unicodedata` lacks. corpora/unicode_tables.py writes this file.

Derived from Unicode {version}: the Default_Ignorable_Code_Point property, and those confusables
of UTS #39 that pass for one ASCII character. Copyright © Unicode, Inc., under the terms at
https://www.unicode.org/license.txt.
"""

# fmt: off
IGNORABLE = (
{ignorable}
)

LOOK_ALIKES = {{
{look_alikes}
}}'''
# UTS #39 leaves out most of these, as they differ from the plain letter in size or in frame.
STYLED_LETTER = re.compile(
    r"(?:LATIN (?:CAPITAL )?LETTER SMALL CAPITAL|NEGATIVE \w+ LATIN CAPITAL LETTER) ([A-Z])"
)
CHECKER, NFKC = icu.SpoofChecker(), icu.Normalizer2.getNFKCInstance()


def prototype(character):
    """The ASCII character that this one passes for, if any."""
    skeleton = CHECKER.getSkeleton(0, character)
    for each in (character, skeleton):
        if len(each) == 1 and (styled := STYLED_LETTER.fullmatch(icu.Char.charName(each))):
            return styled[1] if "CAPITAL LETTER" in styled[0] else styled[1].lower()
    # ASCII has confusables of its own: "m" has the skeleton "rn", and "I" has "l".
    if skeleton == "rn":
        return "m"
    if skeleton == "l" and icu.Char.isupper(character):
        return "I"
    # Only letters disguise a word. The others are punctuation, such as curled quotes.
    wanted = string.ascii_letters if icu.Char.isalnum(character) else string.punctuation
    skeleton = skeleton.replace("''", '"')
    return skeleton if skeleton in set(wanted) else None


def main():
    ignorable = icu.UnicodeSet("[:Default_Ignorable_Code_Point:]")
    ranges = [
        (ord(ignorable.getRangeStart(index)), ord(ignorable.getRangeEnd(index)))
        for index in range(ignorable.getRangeCount())
    ]
    look_alikes = defaultdict(str)
    for character in icu.UnicodeSet("[[:L:][:N:][:P:][:S:]-[:ASCII:]]"):
        if NFKC.isNormalized(character) and (plain := prototype(character)):
            look_alikes[plain] += character
    sys.stdout.reconfigure(encoding="utf-8")
    print(
        TEMPLATE.format(
            version=icu.UNICODE_VERSION,
            ignorable="\n".join(f"    range(0x{a:04X}, 0x{b + 1:04X})," for a, b in ranges),
            look_alikes="\n".join(entry(*each) for each in sorted(look_alikes.items())),
        )
    )


def entry(plain, characters):
    """Escaped, as the characters cannot be told apart on a screen, and some run right to left."""
    lines = [ascii(characters[start : start + 8]) for start in range(0, len(characters), 8)]
    return f"    {plain!r}: " + "\n         ".join(lines) + ","


if __name__ == "__main__":
    main()
