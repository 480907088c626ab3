"""Made-up mail for tests: two vocabularies that overlap a little."""

import plistlib
import random

COMMON = "the a to of and you we for is this that with on it your our "
WORDS = {
    "ham": "agenda budget minutes review draft schedule parser release notes lunch quarter report "
    "meeting patch branch figures deadline summary colleague office printer holiday",
    "spam": "winner prize cash casino pills cheap bonus urgent claim lottery jackpot crypto "
    "wallet refinance miracle discount guaranteed bitcoin singles voucher million free",
}


def words(label, count, seed):
    chance = random.Random(f"{label} {seed}")
    return " ".join(chance.choices((COMMON + WORDS[label]).split(), k=count))


def letter(body, subject="Hello", sender="sender@example.org", number=0, fields=""):
    return (
        f"From: {sender}\nTo: you@example.com\nSubject: {subject}\n"
        f"Message-ID: <{number}@example.org>\n{fields}\n{body}\n"
    ).encode()


def sender_of(label, number):
    """A sender of its own for each message. Digits are no evidence, so it gives nothing away."""
    return f"s{number % 10_000:04}{int(label == 'spam')}@example.org"


def letters(label, count, start=0):
    """Different messages of one class, the same on every run."""
    return [
        letter(words(label, 60, number), words(label, 3, -number), sender_of(label, number), number)
        for number in range(start, start + count)
    ]


def mbox(messages):
    return b"".join(b"From - Mon Jan  4 09:00:00 2027\n" + raw + b"\n" for raw in messages)


def emlx(raw, flags=0):
    """As Apple Mail stores a message."""
    return b"%-10d\n%b%b" % (len(raw), raw, plistlib.dumps({"flags": flags}))
