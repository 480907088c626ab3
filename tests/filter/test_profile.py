"""The user's own routing and footers are no evidence."""

import re

import pytest

from spamnb import SpamFilter
from tests.models import assert_opens_sound
from tests.written import labels, trained_on, written

HAM, SPAM = written("ham"), written("spam")
# These two are in no usual wording, so they can only be known by how often they come.
FOOTER = (
    b" The firm has kept its head office by the harbour for ninety years, and has branches in four "
    b"other towns. It plants a tree for every tenth order, prints on recycled paper, and asks you "
    b"to think of the forests before you print this. Our doors are open from nine until five on "
    b"weekdays, and until noon on Saturdays. The garden is open to visitors in summer, and a list "
    b"of the partners hangs in the hall, beside the medals that our preserves have won."
)
BANNER = (
    b"Our offices are closed on the first Monday of each month for training, until further word. "
)
DISCLAIMER = (
    b" This message and any attachments are confidential, and meant only for the addressee. If it "
    b"has reached you in error, tell the sender at once and delete it from every system. You must "
    b"not copy it, act on it or disclose it to anyone. The firm accepts no liability for viruses."
)
WARNING = (
    b"CAUTION: this mail came from outside the firm. Open no link unless you know the sender. "
)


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
        assert "harbour" not in [clue.text for clue in spam_filter.explain(framed(HAM[99])).clues]
    assert_opens_sound(model)
    assert b"harbour" not in (model / "counts.snapshot").read_bytes()


@pytest.mark.parametrize("frame", [b"%b" + DISCLAIMER, WARNING + b"%b"])
def test_a_notice_that_a_gateway_begins_to_add_is_no_evidence_from_the_first_mark_on(frame):
    def framed(raw):
        header, _, body = raw.partition(b"\n\n")
        return header + b"\n\n" + frame % body.strip()

    plain, with_notice = (trained_on(HAM[:100], SPAM[:100]) for _ in range(2))
    with_notice.learn(framed(SPAM[100]), "spam")
    assert with_notice.classify_many(map(framed, HAM[100:110])) == with_notice.classify_many(
        HAM[100:110]
    )
    lure = b"Subject: Hi\n\n" + frame % b"Hello." + b" Claim your $1,000,000 lottery prize now!"
    assert "lottery" in [clue.text for clue in plain.explain(lure).clues]


def test_a_footer_may_end_in_a_reference_number():
    ham, spam = ([raw + FOOTER + b" %d-x" % len(raw) for raw in each[:20]] for each in (HAM, SPAM))
    clues = trained_on(ham, spam).explain(HAM[30] + FOOTER + b" 7-x").clues
    assert "harbour" not in [clue.text for clue in clues]


def test_forgetting_the_mail_forgets_what_it_showed(model):
    mail = [routed(raw, "first", False) + FOOTER for raw in HAM[:8]]
    with trained_on(mail, [], model=model) as spam_filter:
        assert spam_filter.status().trusted_servers == ["alpha.example"]
        spam_filter.forget_many(mail)
        assert spam_filter.status().settings == SpamFilter().status().settings
    assert not [path for path in model.iterdir() if b"alpha" in path.read_bytes()]
