"""The legal footers and "external sender" banners that mail gateways add, known by their wording.

A model finds any footer that most of its mail carries. But when a gateway begins to add one, the
first message that shows it may be a marked spam, and then all short mail would look like spam.
Only sentences in the words of such a notice are removed, so spam text cannot hide behind one.
"""

import re
from itertools import takewhile

_FOOTER_BYTES, _BANNER_BYTES = 1500, 400

# These are compiled at first use. The stems serve the main languages of western Europe.
_CONFIDENTIAL = (b"confiden", b"privileg", b"vertraulich", b"vertrouwelijk", b"riservat")
_OUTSIDE = (b"extern", b"outside", b"erhalb")
_MESSAGE = rb"mail|messag|mensa|nachricht|bericht|communicat|transmission|information"
_LEGAL = (
    rb"confiden|privileg|vertr[ao]u|riservat|intended|recipient|addresse|destinat|empf.+nger"
    rb"|geadresseerde|prohib|unauthori|unlawful|interdit|verbo[dt]en|vietat|error|erreur|irrt"
    rb"|engano|abusievelijk|delete|sender|disclos|divulg|liabilit|responsi?a?b|virus|registered"
    rb"|monitor|opinions|views|printing|environment|company n|vat n|copying|copyright|attachment"
)
_WARNING = rb"extern|outside|erhalb|link|attach|anh.+ng|sender|exp.+diteur|remet|remit|afzender"
_FOOTER_START = (
    rb"(?i)\b(?:th[ie]s?|die|ce|est[ae]|dit|deze|quest)\w{0,3} (?:[\w-]++ ){0,3}?[\w-]{0,8}?"
    rb"(?:%b)[^.]{0,200}?(?:%b)" % (_MESSAGE, b"|".join(_CONFIDENTIAL))
)
_SENTENCE = rb"(?s).+?(?:[.!] |$)"


def without_disclaimers(text: bytes) -> bytes:
    """
    >>> without_disclaimers(
    ...     b"CAUTION: This email came from outside. Open no link unless you know the sender. "
    ...     b"See you at one. This message is confidential. If it came in error, delete it."
    ... )
    b'See you at one.'
    """
    opening = text[:_BANNER_BYTES].lower()
    if any(stem in opening[:100] for stem in _OUTSIDE):
        text = text[_banner_length(opening) :]
    ending = text[-_FOOTER_BYTES:].lower()
    if any(stem in ending for stem in _CONFIDENTIAL):
        text = (text[:-_FOOTER_BYTES] + _without_footer(text[-_FOOTER_BYTES:])).strip()
    return text


def _banner_length(opening: bytes) -> int:
    """A banner says that the mail is from outside, and then warns of its links."""
    sentences = re.findall(_SENTENCE, opening)
    if len(opening) == _BANNER_BYTES:
        sentences.pop()  # it is cut off
    count = len([*takewhile(lambda sentence: re.search(_WARNING, sentence), sentences)])
    is_banner = count >= 2 and re.search(_MESSAGE, sentences[0])
    return sum(map(len, sentences[:count])) if is_banner else 0


def _without_footer(ending: bytes) -> bytes:
    """A footer calls the message confidential, and goes on in legal words."""
    start = re.search(_FOOTER_START, ending)
    if not start:
        return ending
    sentences = re.findall(_SENTENCE, ending[start.start() :])
    others = [each for each in sentences if not re.search(_LEGAL, each.lower())]
    if len(sentences) - len(others) < 2:
        return ending
    return ending[: start.start()] + b"".join(others)
