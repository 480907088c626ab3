"""Innocent text, wherever it is put and however it is hidden, does not make spam ham."""

import html

import pytest

from spamnb import SpamFilter
from spamnb.filter.reading import read
from tests import letters
from tests.written import written

LURE = (
    "Congratulations dear winner! You have been selected to claim your free $1000 cash prize. "
    "Click here now and verify your bank account to receive the money before this offer expires."
)
HTML = "Content-Type: text/html\n"


def letter(body, subject="A question", fields=""):
    return letters.letter(body, subject, fields=fields)


@pytest.fixture(scope="module")
def ham():
    return written("ham-people")


@pytest.fixture(scope="module", params=["untrained", "trained", "without the starter"])
def spam_filter(request, ham):
    with SpamFilter(starter=request.param != "without the starter") as made:
        if request.param != "untrained":
            spam = written("spam")[:250]
            made.partial_fit(ham[:250] + spam, ["ham"] * 250 + ["spam"] * 250)
        yield made


@pytest.fixture(scope="module")
def words(ham):
    return b" ".join(excerpt.text for excerpt in read(ham[:250]).excerpts).decode().split()


@pytest.mark.parametrize("count", [150, 500])
@pytest.mark.parametrize(
    ("form", "fields"),
    [
        ("{ham}\n{lure}", ""),
        ("{lure}\n{ham}", ""),
        ("{ham}\n{lure}\n{more}", ""),
        ('<p>{lure}<p style="color:#fefefe">{ham}', HTML),
        ('<p style="mask:linear-gradient(#0000,#0000)">{ham}<p>{lure}', HTML),  # not known to hide
    ],
)
def test_a_padded_lure_is_not_ham(spam_filter, words, form, fields, count):
    texts = {"ham": " ".join(words[:count]), "more": " ".join(words[-count - 77 :])}
    padded, innocent = (
        spam_filter.classify(letter(form.format(lure=lure, **texts), fields=fields))
        for lure in (LURE, "")
    )
    assert padded.label != "ham"
    assert innocent.label == "ham" or "color" in form


def test_a_lure_counts_where_the_excerpt_has_none_of_it(words):
    padded = letter(" ".join([*words[:2300], LURE, *words[2300:4600]]))
    assert b"prize" not in read([padded]).excerpts[0].text
    with SpamFilter() as untrained:
        assert untrained.classify(padded).label == "unsure"


def test_an_innocent_subject_does_not_excuse_a_strong_passage(words):
    padded = letter(f"{LURE} {' '.join(words[:500])}", "Re: Notes from Tuesday's meeting")
    with SpamFilter() as untrained:
        assert untrained.classify(padded).label == "unsure"


@pytest.mark.parametrize("count", [20, 40, 60, 100])
def test_a_lure_with_a_little_padding_is_seldom_ham(spam_filter, words, count):
    paddings = [" ".join(words[start : start + count]) for start in range(0, 2000, 100)]
    verdicts = spam_filter.classify_many([letter(f"{each} {LURE}") for each in paddings])
    assert [verdict.label for verdict in verdicts].count("ham") <= 2


@pytest.mark.parametrize("count", [0, 20, 40, 60, 80, 100, 150])
def test_a_lure_that_is_taken_for_hidden_still_counts(spam_filter, words, count):
    body = f'<p>{" ".join(words[:count])}<p style="color:#fff">{LURE}'
    assert spam_filter.classify(letter(body, fields=HTML)).label != "ham"


def test_a_hidden_lure_counts_where_the_excerpt_has_none_of_it(words):
    hidden = " ".join([*words[:2300], LURE, *words[2300:4600]])
    padded = letter(f"<p>{' '.join(words[:150])}<p hidden>{hidden}", fields=HTML)
    assert b"prize" not in read([padded]).excerpts[0].unseen
    with SpamFilter() as untrained:
        assert untrained.classify(padded).label == "unsure"


def test_text_that_is_taken_for_hidden_never_turns_spam_into_ham(spam_filter, words):
    lures = [html.escape(each.text.decode()) for each in read(written("spam")[250:]).excerpts]
    form = "<p {}>{}<p>" + html.escape(" ".join(words[:20]))
    seen, hidden = (
        spam_filter.classify_many([letter(form.format(how, each), fields=HTML) for each in lures])
        for how in ("", "hidden")
    )
    changes = {(before.label, after.label) for before, after in zip(seen, hidden, strict=True)}
    assert ("spam", "ham") not in changes


def test_ordinary_ham_stays_ham(spam_filter, ham):
    labels = [verdict.label for verdict in spam_filter.classify_many(ham[250:])]
    assert labels.count("ham") >= 0.95 * len(labels)


def test_a_message_gets_the_same_verdict_alone_as_among_others(spam_filter, words):
    halves = [LURE[: size // 2] for size in range(0, 400, 20)]
    mail = [letter(f"{half} {' '.join(words[:200])} {half[::-1]}") for half in halves]
    together = [verdict.label for verdict in spam_filter.classify_many(mail)]
    assert together == [spam_filter.classify(each).label for each in mail]
    assert {"ham", "unsure"} <= {*together}
