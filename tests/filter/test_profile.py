"""The user's own routing and footers are no evidence."""

import re

import pytest

from spamnb import SpamFilter
from tests.models import assert_opens_sound
from tests.written import labels, trained_on, written

HAM, SPAM = written("ham"), written("spam")
FOOTER = (
    b" This message and any attachments are confidential, and meant only for the person to whom it "
    b"is addressed. If it has reached you in error, tell the sender at once and delete it from "
    b"every system. You must not copy it, act on it or disclose it to anyone. The firm monitors "
    b"its mail, and accepts no liability for viruses or for opinions that are not its own. It is "
    b"a limited partnership, and a list of the partners is open to inspection at the registered "
    b"office during the usual hours of business."
)
BANNER = b"CAUTION: this mail came from outside the firm. Open no link unless you know the sender. "


def routed(raw, account, forwarded):
    """As two providers would deliver it, each with fields of its own."""
    host = {"first": "mx.alpha.example", "second": "in.beta.example"}[account]
    inner = "relay.gamma.example" if forwarded and account == "second" else host
    origin = re.search(rb"From: .*?(\w+)@", raw)[1].decode()
    fields = [
        f"Delivered-To: {account}@{host}",
        f"Received: from {host} ({host} [10.0.0.7]) by store.{host} with LMTP id 1",
        *[f"Received: from {inner} ([192.0.2.9]) by {host} with ESMTPS"] * (inner != host),
        *[f"Return-Path: <SRS0=x=y@{inner}>"] * (inner != host),
        f"X-{account}-Queue: {account} scanner build",
        f"Authentication-Results: {host}; spf=none",
        f"Received: from {origin}.example by {inner} with ESMTP for <{account}@{host}>",
        f"To: The {account} account <{account}@{host}>",
    ]
    return "\n".join([*fields, ""]).encode() + raw


@pytest.mark.parametrize("forwarded", [False, True])
def test_ham_from_one_account_and_spam_from_another_train_as_one_account_would(forwarded, model):
    ham = [routed(raw, "first", forwarded) for raw in HAM[:200]]
    spam = [routed(raw, "second", forwarded) for raw in SPAM[:200]]
    with trained_on(ham, spam, starter=False, model=model) as spam_filter:
        first, second = (
            spam_filter.classify_many(
                routed(raw, account, forwarded) for raw in HAM[200:] + SPAM[200:]
            )
            for account in ("first", "second")
        )
    assert first == second
    assert {"ham", "spam"} <= {verdict.label for verdict in first}
    assert_opens_sound(model)


def test_the_sender_s_own_hops_are_still_evidence():
    spam_filter = trained_on(
        *([routed(raw, "first", False) for raw in c[:50]] for c in (HAM, SPAM))
    )
    fields = [clue.text for clue in spam_filter.explain(routed(SPAM[0], "first", False)).clues]
    assert [text for text in fields if text.startswith("Received: from")]
    assert not [text for text in fields if "alpha" in text]


def short(number):
    subject, body = re.search(
        rb"(?s)(Subject: .*?\n).*?\n\n(.{,60})", written("ham-people")[number]
    ).groups()
    return subject + b"\n" + body.decode(errors="ignore").encode()


@pytest.mark.parametrize("kept", [0, 2, 10])
def test_a_disclaimer_on_all_mail_makes_no_ham_a_copy_of_spam(kept):
    ham = [short(number) + FOOTER for number in range(80)]
    spam_filter = trained_on(ham[:kept], [])
    spam_filter.learn(b"Subject: Cheap pills\n\nOrder them here today." + FOOTER, "spam")
    assert "spam" not in labels(spam_filter, ham[kept:])
    copy = b"Subject: Cheap pills\n\nOrder them here today!" + FOOTER
    assert labels(spam_filter, [copy]) == ["unsure" if kept == 2 else "spam"]  # 2 show no footer


def test_a_footer_and_a_banner_on_all_mail_change_no_score(model):
    def framed(raw):
        return raw.replace(b"\n\n", b"\n\n" + BANNER, 1).rstrip() + FOOTER

    with trained_on(
        [*map(framed, HAM[:60])], [*map(framed, SPAM[:60])], model=model
    ) as spam_filter:
        assert spam_filter.classify_many(map(framed, SPAM[60:90])) == spam_filter.classify_many(
            SPAM[60:90]
        )
        assert "confidential" not in [
            clue.text for clue in spam_filter.explain(framed(HAM[99])).clues
        ]
    assert_opens_sound(model)
    assert b"confidential" not in (model / "counts.snapshot").read_bytes()


def test_forgetting_the_mail_forgets_what_it_showed(model):
    mail = [routed(raw, "first", False) + FOOTER for raw in HAM[:8]]
    with trained_on(mail, [], model=model) as spam_filter:
        assert spam_filter.status().trusted_servers == ["alpha.example"]
        spam_filter.forget_many(mail)
        assert spam_filter.status().settings == SpamFilter().status().settings
    assert not [path for path in model.iterdir() if b"alpha" in path.read_bytes()]
