"""Made-up junk: campaigns from templates, and messages that belong to none."""

import random
from itertools import accumulate, product

from tests.letters import letter

SYLLABLES = [consonant + vowel for consonant in "bdklmnrst" for vowel in "aio"]
VOCABULARY = list(map("".join, product(SYLLABLES, repeat=3)))
ZIPF = list(accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def prose(chance, count):
    return chance.choices(VOCABULARY, cum_weights=ZIPF, k=count)


def campaign(name, size):
    """One template. Each copy has a name, a code, a tenth of its words changed and some noise."""
    chance = random.Random(name)
    template, mail = prose(chance, 80), []
    for number in range(size):
        words = [word if chance.random() > 0.1 else prose(chance, 1)[0] for word in template]
        extras = [f"customer{number % 20}", f"{chance.getrandbits(40):x}", *prose(chance, 5)]
        mail.append(letter(" ".join(words + extras), name, number=f"{name}.{number}"))
    return mail


def one_offs(count):
    chance = random.Random("one-offs")
    return [letter(" ".join(prose(chance, 80)), number=number) for number in range(count)]
