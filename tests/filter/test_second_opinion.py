"""Wanted mail of kinds that the user has not trained on."""

import re
from itertools import pairwise

import pytest

from spamnb import SpamFilter
from spamnb.evaluation.risk import EVERYDAY
from spamnb.mail.sources import read_source
from tests.written import labels, ordinary, reasons, trained_on, written

UNSEEN = [found.raw for found in read_source(str(EVERYDAY))]  # by the starter too
PARCEL = re.compile(rb"(?im)^Subject: .*(package|parcel|shipment|shipped|deliver)")
WORDINGS = [
    "Your sign-in code is 482913. It expires in 10 minutes.",
    "Use 482913 to verify your account. If you did not request this code, ignore this email.",
    "Here is your one-time password: 482913. Never share it with anyone.",
    "Enter this verification code to finish signing in: 482913",
    "Ihr Anmeldecode lautet 482913. Er ist 10 Minuten gültig.",
]


def code(wording):
    return (
        "From: Example Notes <no-reply@example.org>\nSubject: Your code\n"
        "Content-Type: text/html; charset=utf-8\n\n"
        f'<html><body><table width="600"><tr><td><p>{wording}</p>'
        '<a href="https://example.org/help">Help</a></td></tr></table></body></html>'
    ).encode()


def test_a_sign_in_code_is_not_junked_by_a_model_that_has_seen_only_phishing():
    codes = [*map(code, WORDINGS)]
    assert labels(ordinary(starter=False), codes).count("spam") >= 3
    bare = [re.sub(rb"Example Notes |<a .*</a>", b"", raw) for raw in codes]
    assert "spam" not in labels(ordinary(), codes + bare)


@pytest.mark.parametrize("count", [0, 10, 39, 40, 41, 190])
def test_everyday_mail_is_kept_at_every_stage_of_training(count):
    spam_filter = trained_on(written("ham-people")[:count], written("spam-notices")[:count])
    assert labels(spam_filter, UNSEEN).count("spam") <= 3
    assert labels(spam_filter, written("spam-mixed")).count("spam") > 200


def test_the_second_opinion_says_unsure_and_never_ham_and_explain_shows_it():
    pairs = zip(labels(ordinary(starter=False), UNSEEN), UNSEEN, strict=True)
    lost = [raw for label, raw in pairs if label == "spam"]
    spam_filter = ordinary()
    held_back = [raw for raw in lost if "resembles everyday mail" in reasons(spam_filter, raw)]
    assert len(held_back) > 30
    assert labels(spam_filter, held_back).count("unsure") >= len(held_back) - 3
    assert "ham" not in labels(spam_filter, held_back)


def test_there_is_no_step_at_forty_messages():
    spam_filter, means = SpamFilter(), []
    for pair in zip(written("ham-people")[:45], written("spam-notices"), strict=False):
        spam_filter.partial_fit(pair, ["ham", "spam"])
        means.append(sum(each.log_odds for each in spam_filter.classify_many(UNSEEN)) / len(UNSEEN))
    assert max(abs(a - b) for a, b in pairwise(means[30:])) < 0.5


def test_marks_on_a_kind_of_mail_overrule_it_for_that_kind_alone():
    parcels = [raw for raw in written("ham-orders") + written("ham-mixed") if PARCEL.search(raw)]
    marked, others = [raw for n, raw in enumerate(parcels) if n % 4], parcels[::4]
    spam_filter = ordinary()
    assert "spam" not in labels(spam_filter, others)
    spam_filter.partial_fit(marked, ["spam"] * len(marked))
    overruled = [raw for raw in others if "but you mark such mail" in reasons(spam_filter, raw)]
    assert len(overruled) > len(others) / 3
    assert labels(spam_filter, overruled).count("spam") > len(others) / 3
    assert labels(spam_filter, written("ham-newsletters")).count("spam") <= 2
