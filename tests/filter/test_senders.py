"""What the filter remembers of senders, and what it makes of the user's server's reports."""

from datetime import timedelta

import pytest

from spamnb import InputError, SpamFilter
from tests.models import assert_opens_sound
from tests.written import labels, ordinary, reasons, trained_on, written

SHOP = "Maple Goods <news@maplegoods.example>"
LURES = [raw.partition(b"\n\n")[2] for raw in written("spam") if b"account" in raw]
NOTICE = (
    "Your statement for account {0} is ready. The balance of {0} dollars is due on the {0}th. "
    "You can view it and change how we contact you at any time at https://{1}/statements"
)


def report(outcome, server="mx.home.example", domain="maplegoods.example"):
    return f"Authentication-Results: {server}; dmarc={outcome} header.from={domain}\n"


def mail(body, sender=SHOP, fields="", subject="Hello"):
    body = body if isinstance(body, bytes) else body.encode()
    return f"{fields}From: {sender}\nSubject: {subject}\n\n".encode() + body


def lure(number=0, **options):
    """What the filter would junk from a stranger."""
    return mail(LURES[number].replace(b"example.org", b"maplegoods.example"), **options)


def notice(number, link="maplegoods.example", **options):
    return mail(NOTICE.format(number, link), subject="Your statement", **options)


def verdict(spam_filter, message):
    return spam_filter.classify(message).label


def authenticating(ham=None, spam=None):
    """A filter whose user's server reports on all mail."""
    ham, spam = ham or report("none"), spam or report("none")
    return trained_on(
        [ham.encode() + raw for raw in written("ham-people")[:100]],
        [spam.encode() + raw for raw in written("spam-notices")[:100]],
    )


def test_a_sender_whose_mail_is_kept_is_never_junked_and_never_ham_for_that():
    spam_filter = ordinary()
    lures = [lure(number) for number in range(6)]
    assert set(labels(spam_filter, lures)) == {"spam"}
    spam_filter.learn(notice(1), "ham")
    assert set(labels(spam_filter, lures)) == {"unsure"}
    assert "keep their mail" in reasons(spam_filter, lures[0])
    assert verdict(spam_filter, lure(sender="Shop <NEWS@MapleGoods.example>")) == "unsure"


@pytest.mark.parametrize(
    "sender",
    [
        '"news@maplegoods.example" <x@other.example>',
        '"Maple <news@maplegoods.example>" <x@other.example>',
        "x@other.example (Maple <news@maplegoods.example>)",
        "=?utf-8?q?Maple_=3Cnews=40maplegoods=2Eexample=3E?= <x@other.example>",
        "=?utf-8?q?Maple_=3Cnews=40maplegoods=2Eexample=3E?=",
        "news@maplegoods.example.other.example",
    ],
)
def test_only_the_address_makes_a_sender_known(sender):
    spam_filter = ordinary()
    spam_filter.learn(notice(1), "ham")
    assert verdict(spam_filter, lure(sender=sender)) == "spam"


def test_the_program_s_own_label_makes_no_sender_known():
    spam_filter = ordinary()
    spam_filter.learn(notice(1), "ham", by_person=False)
    assert verdict(spam_filter, lure()) == "spam"


def test_one_rescue_ends_the_junking_of_a_sender():
    spam_filter = ordinary()
    spam_filter.partial_fit([lure(number) for number in range(12)], ["spam"] * 12)
    assert verdict(spam_filter, lure(13)) == "spam"
    spam_filter.learn(lure(3), "ham")
    assert verdict(spam_filter, lure(13)) == "unsure"


def test_two_marks_junk_a_once_wanted_sender_and_a_rescue_undoes_that():
    spam_filter = ordinary()
    spam_filter.partial_fit([notice(number) for number in range(12)], ["ham"] * 12)
    seen = []
    for number in (20, 21):
        spam_filter.learn(notice(number), "spam")
        seen.append(verdict(spam_filter, notice(30)))
    assert seen == ["unsure", "spam"]
    assert "more than once" in reasons(spam_filter, notice(30))
    spam_filter.learn(notice(30), "ham")
    assert verdict(spam_filter, notice(31)) != "spam"


def test_an_old_junk_folder_that_is_learnt_last_does_not_overrule_newer_ham():
    def dated(raw, year):
        return b"Date: 1 Jan %d 10:00:00 +0000\n" % year + raw

    spam_filter = ordinary()
    spam_filter.partial_fit([dated(notice(number), 2021) for number in range(12)], ["ham"] * 12)
    junk = [dated(notice(number), 2020) for number in (20, 21)] + written("spam-offers")[:20]
    spam_filter.partial_fit(junk, ["spam"] * 22)
    assert verdict(spam_filter, lure()) == "unsure"


def test_plain_spam_under_a_friend_s_address_does_not_block_the_friend():
    spam_filter = ordinary()
    first, second = (raw.partition(b"\n\n")[2] for raw in written("ham-people")[250:252])
    spam_filter.learn(mail(first), "ham")
    for raw in written("spam-notices")[150:152]:
        spam_filter.learn(f"From: {SHOP}\n".encode() + raw, "spam")
    assert verdict(spam_filter, mail(second)) != "spam"


def test_a_list_s_members_are_marked_apart_though_they_share_its_address():
    def post(number, member):
        sender = f"{member} via talk <talk@lists.example>"
        return notice(number, sender=sender, fields="List-Post: <mailto:talk@lists.example>\n")

    spam_filter = ordinary()
    spam_filter.learn(post(1, "Treasurer"), "ham")
    spam_filter.partial_fit([post(2, "Promoter"), post(3, "Promoter")], ["spam"] * 2)
    assert labels(spam_filter, [post(4, "Treasurer"), post(4, "Promoter")]) == ["unsure", "spam"]


@pytest.mark.parametrize("kept", [0, 3])
@pytest.mark.parametrize(
    ("real", "forged"),
    [
        ({"fields": report("pass")}, {"fields": report("fail")}),
        ({"fields": report("pass")}, {"fields": report("none")}),
        ({}, {"link": "maplegoods-billing.example"}),
        ({}, {"link": ""}),
        ({}, {"fields": "Reply-To: desk@other.example\n"}),
    ],
)
def test_marks_on_forged_copies_do_not_count_against_the_real_sender(real, forged, kept):
    spam_filter = authenticating()
    for number in range(kept):
        spam_filter.learn(notice(number, **real), "ham")
    for number in (20, 21):
        spam_filter.learn(notice(number, **forged), "spam")
    assert verdict(spam_filter, notice(30, **real)) != "spam"


def test_a_mark_on_mail_with_a_foreign_reply_to_leaves_the_sender_known():
    spam_filter = ordinary()
    spam_filter.learn(mail("Shall we meet at one?", "ann@gmail.com"), "ham")
    reply_to = "Reply-To: desk@other.example\n"
    spam_filter.learn(lure(1, sender="ann@gmail.com", fields=reply_to), "spam")
    mails = [lure(sender="ann@gmail.com", fields=fields) for fields in ("", reply_to)]
    assert labels(spam_filter, mails) == ["unsure", "spam"]


def test_a_known_sender_is_junked_when_the_user_s_server_says_forged():
    spam_filter = authenticating()
    spam_filter.learn(notice(1, fields=report("pass")), "ham")
    assert spam_filter.status().trusted_servers == ["home.example"]
    claims = [
        report("pass"),
        report("fail", server="mx.other.example"),
        report("fail"),
        report("fail") + report("pass"),
        report("pass", domain="other.example"),
    ]
    found = labels(spam_filter, [lure(fields=fields) for fields in claims])
    assert found == ["unsure", "unsure", "spam", "spam", "spam"]
    assert "forged" in reasons(spam_filter, lure(fields=report("fail")))


@pytest.mark.parametrize(
    ("ham", "spam", "trusted"),
    [
        ("X-None: 1\n", report("pass"), []),  # spammers write it, and the server does not
        (report("pass", "lists.example"), "X-None: 1\n", []),  # a mailing list writes it
        ("Authentication-Results: spf=pass (sender IP is 192.0.2.1)\n",) * 2 + (["unnamed"],),
    ],
)
def test_the_user_s_server_is_the_one_that_reports_on_ham_and_spam_alike(ham, spam, trusted):
    assert authenticating(ham, spam).status().trusted_servers == trusted


def test_a_report_changes_nothing_until_its_server_is_named(spamnb, model):
    ordinary(model=model).close()
    probes = [notice(1, fields=fields) for fields in ("", report("pass"), report("fail"))]

    def scores():
        with SpamFilter(model) as spam_filter:
            return [each.log_odds for each in spam_filter.classify_many(probes)]

    assert len(set(scores())) == 1
    named = spamnb("settings", "--authserv-id", "MX.home.example").stdout
    assert named.endswith("--authserv-id MX.home.example\n")
    plain, passed, failed = scores()
    assert passed <= plain < failed
    spamnb("settings", "--authserv-id", "auto")
    assert len(set(scores())) == 1
    with pytest.raises(InputError, match="Authentication-Results"):
        SpamFilter().configure(authserv_ids=["https://mx.home.example"])


@pytest.mark.parametrize("to", ["me@home.example", "someone@other.example"])
def test_the_user_s_own_address_is_no_known_sender(to):
    inbox = [b"To: me@home.example\n" + raw for raw in written("ham-people")[:100]]
    notes = [notice(number, sender="me@home.example") for number in range(5)]
    spam_filter = trained_on(inbox + notes, written("spam-notices")[:100])
    assert verdict(spam_filter, lure(sender="me@home.example", fields=f"To: {to}\n")) == "spam"


def test_a_correspondent_is_not_taken_for_the_user():
    friend, inbox = (
        "ann@okoro.example",
        [b"To: me@home.example\n" + raw for raw in written("ham-people")[:100]],
    )
    replies = [notice(n, sender="me@home.example", fields=f"To: {friend}\n") for n in range(6)]
    spam_filter = trained_on(
        [*inbox, *replies, notice(9, sender=friend)], written("spam-notices")[:100]
    )
    assert verdict(spam_filter, lure(sender=friend, fields=f"To: {friend}\n")) == "unsure"


def test_a_colleague_is_known_though_the_site_s_mail_is_addressed_to_them():
    inbox = [b"To: bob@home.example\n" + raw for raw in written("ham-people")[:100]]
    user = SpamFilter(site=trained_on(inbox, written("spam-notices")[:100]))
    assert verdict(user, lure(sender="bob@home.example")) == "spam"
    user.learn(notice(1, sender="bob@home.example"), "ham")
    assert verdict(user, lure(sender="bob@home.example")) == "unsure"


def test_agreement_of_the_sender_s_name_links_and_replies_counts():
    text = "Your order is on its way. Track it at https://{}/t"
    scores = [
        SpamFilter(ham_threshold=1e-9)
        .classify(mail(text.format("maplegoods.example"), *rest))
        .log_odds
        for rest in [
            (SHOP,),
            (SHOP, "Reply-To: desk@other.example\n"),
            ("Maple Goods <news@other.example>",),
        ]
    ]
    assert scores[0] < scores[1] < scores[2]


def test_a_sender_outlasts_pruning_and_is_erased_by_forget(model):
    with ordinary(model=model) as spam_filter:
        spam_filter.learn(notice(1), "ham")
        spam_filter.prune(older_than=timedelta(-1))
    with SpamFilter(model) as spam_filter:
        assert "keep their mail" in reasons(spam_filter, lure())
        spam_filter.forget(notice(1))
        assert "keep their mail" not in reasons(spam_filter, lure())
    assert_opens_sound(model)
