import io

import pytest

from spamnb import InputError, LimitError, SpamFilter
from spamnb.filter import rules
from spamnb.filter.rules import Rule
from spamnb.filter.transfer import export_model, import_model
from tests.letters import letter, words
from tests.models import LABELS, MAIL


@pytest.fixture
def spam_filter():
    with SpamFilter() as spam_filter:
        spam_filter.partial_fit(MAIL, LABELS)
        yield spam_filter


def mail(kind, sender, fields=""):
    return letter(words(kind, 60, 900), words(kind, 3, 901), sender, fields=fields)


@pytest.mark.parametrize(
    ("sender", "matches"),
    [
        ("Ann <ANN@Example.ORG>", True),
        ("x@shop.example", True),
        ("x@mail.shop.example.", True),
        ("x@bücher.example", True),
        ("x@xn--bcher-kva.example", True),
        ("x@a.b.test", True),
        ("bob@example.org", False),
        ("ann@sub.example.org", False),
        ("x@myshop.example", False),
        ("x@shop.example.evil.example", False),
        ("shop.example@evil.example", False),
        ('"ann@example.org" <x@evil.example>', False),
        ("ann@example.org <x@evil.example>", False),
        ("=?utf-8?q?=3Cann@example.org=3E?= <x@evil.example>", False),
        ("x@evil.example (ann@example.org)", False),
        ("shop.example", False),
    ],
)
def test_a_rule_matches_the_parsed_address(spam_filter, sender, matches):
    patterns = ["ann@example.org", "@shop.example", "Bücher.example", ".test"]
    spam_filter.rules.allow(patterns)
    assert spam_filter.classify(mail("spam", sender)).label == ("ham" if matches else "spam")
    spam_filter.rules.block(patterns)
    assert spam_filter.classify(mail("ham", sender)).label == ("spam" if matches else "ham")


def test_the_more_specific_rule_wins_and_shows_in_the_explanation(spam_filter):
    spam_filter.rules.block(["shop.example", "ads@orders.shop.example"])
    spam_filter.rules.allow("orders.shop.example")
    for sender, label, reason in [
        ("a@shop.example", "spam", "you block shop.example"),
        ("a@eu.orders.shop.example", "ham", "you allow orders.shop.example"),
        ("ads@orders.shop.example", "spam", "you block ads@orders.shop.example"),
    ]:
        message = mail("ham" if label == "spam" else "spam", sender)
        explanation = spam_filter.explain(message)
        assert (explanation.verdict.label, explanation.clues[0].text) == (label, reason)
        spam_filter.history.record([message])
        assert spam_filter.history.search()[0].reason == reason


def test_an_allowed_sender_that_is_forged_is_judged_as_usual(spam_filter):
    spam_filter.configure(authserv_ids=["mx.example.com"])
    results = "Authentication-Results: {}; dmarc=fail header.from=example.org\n"
    forged = mail("spam", "ann@example.org", results.format("mx.example.com"))
    usual = spam_filter.classify(forged)
    spam_filter.rules.allow("ann@example.org")
    assert spam_filter.classify(forged) == usual
    assert any("but this message is forged" in c.text for c in spam_filter.explain(forged).clues)
    untrusted = mail("spam", "ann@example.org", results.format("other.example"))
    assert spam_filter.classify(untrusted).label == "ham"


def test_a_persons_label_on_the_message_itself_beats_a_rule(spam_filter):
    spam_filter.rules.block("shop.example")
    spam_filter.learn(receipt := mail("ham", "a@shop.example"), "ham")
    assert spam_filter.classify(receipt).label == "ham"


def test_a_users_rule_beats_the_sites(spam_filter):
    spam_filter.rules.block(["a.example", "b.example"])
    with SpamFilter(site=spam_filter) as user:
        user.rules.allow("a.example")
        verdicts = user.classify_many([mail("ham", "x@a.example"), mail("ham", "x@b.example")])
    assert [verdict.label for verdict in verdicts] == ["ham", "spam"]


@pytest.mark.parametrize(
    "text", ["", "ann", "ann@", "a@b", "*", "a*@example.org", "a b@example.org", "http://a.example"]
)
def test_what_is_no_address_or_domain_is_refused_with_the_rest(spam_filter, text):
    with pytest.raises(InputError, match="not an address or a domain"):
        spam_filter.rules.block(["fine.example", text])
    assert spam_filter.rules.list() == []


def test_their_number_is_bounded(spam_filter, monkeypatch):
    monkeypatch.setattr(rules, "MAX_RULES", 1)
    with pytest.raises(LimitError):
        spam_filter.rules.allow(["a.example", "b.example"])


def test_rules_are_stored_and_travel_in_exports(location, tmp_path):
    with SpamFilter(location) as spam_filter:
        spam_filter.rules.block(["a.example", "b.example", "c.example"])
        assert spam_filter.rules.remove("c.example", "allow") == []
        assert spam_filter.rules.remove("c.example") == [Rule("block", "c.example")]
    export_model(location, exported := io.BytesIO())
    with SpamFilter(tmp_path / "other") as other:
        other.learn(MAIL[0], "ham")
        other.rules.allow("b.example")
        import_model(tmp_path / "other", io.BytesIO(exported.getvalue()))
        assert other.rules.list() == [Rule("block", "a.example"), Rule("allow", "b.example")]
