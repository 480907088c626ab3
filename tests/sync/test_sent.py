import pytest

from spamnb.mail.excerpt import excerpt_of
from spamnb.mail.header import evidence_lines
from spamnb.mail.mime import parse
from spamnb.sync.labelling.sent import synthetic_reply
from tests.letters import letter, words
from tests.sync.homes import label

ME, ANN = "Kim Lowe <kim@lowe.example.com>", "Ann Okoro <ann@okoro.example.net>"
QUESTION = "Could we rent your kayak and both paddles for the estuary trip on Saturday morning?"


def sent(to=ANN, subject="Kayak", fields=""):
    header = f"From: {ME}\nTo: {to}\nSubject: {subject}\nMessage-ID: <abc@lowe.example.com>\n"
    return f"{header}{fields}\n{QUESTION}\n".encode()


@pytest.mark.usefixtures("trained")
def test_a_reply_becomes_ham_and_the_user_s_forged_address_gains_nothing(
    maildir, sync, spam_filter
):
    reply = letter(f"Yes, for cash, at a discount.\n> {QUESTION}", "Re: Kayak", ANN)
    unprompted = letter("Lunch?", sender=ANN)
    stranger = letter("Lunch?", sender="Bo Yung <bo@yung.example.net>")
    forged = letter(words("spam", 60, 7), sender=ME)
    other = letter(words("spam", 60, 7), sender="Bo Yung <bo@yung.example.com>")

    def advantage(message, over):
        return spam_filter.classify(over).log_odds - spam_filter.classify(message).log_odds

    assert spam_filter.classify(reply).label != "ham"
    before = advantage(unprompted, stranger), advantage(forged, other)
    maildir.add("Sent", sent())
    assert sync(sent=[maildir.source("Sent")]).sent == 1
    assert spam_filter.classify(reply).label == "ham"
    assert advantage(unprompted, stranger) > before[0] + 0.2
    assert advantage(forged, other) == pytest.approx(before[1], abs=0.01)


def test_forgetting_a_sent_message_forgets_its_reply_for_good(home, sync, spam_filter):
    home.add("Sent", sent())
    sync(sent=[home.source("Sent")])
    assert label(spam_filter, sent()) == "ham?"
    assert spam_filter.forget(sent())
    home.mark("Sent", sent(), "Flagged")
    sync()
    assert spam_filter.status().ham == 0


@pytest.mark.parametrize(
    "message",
    [
        sent(to="KIM@lowe.example.com"),
        sent(to="Kim Lowe <kim@work.example.org>"),
        sent(to="undisclosed-recipients:;"),
        sent(to="(" * 3000),
        sent(fields="Auto-Submitted: auto-replied\n"),
    ],
    ids=["self", "alias", "nobody", "malformed", "automatic"],
)
def test_only_letters_to_other_people_are_learnt(message):
    assert synthetic_reply(parse(message)) is None


def test_the_user_s_own_domain_is_left_out_of_a_colleague_s_address():
    reply = synthetic_reply(parse(sent(to="Jo <jo@lowe.example.com>")))
    assert b"lowe" not in evidence_lines(excerpt_of(parse(reply)).header)


@pytest.mark.parametrize(
    "message", [sent(subject="Fwd: Kayak"), sent(fields="Content-Type: message/rfc822\n")]
)
def test_a_forward_names_a_correspondent_and_trains_on_no_text(message):
    reply = synthetic_reply(parse(message))
    assert b"ann@okoro.example.net" in reply
    assert b"kayak" not in reply.lower()


@pytest.mark.usefixtures("trained")
def test_everyone_who_was_written_to_is_known_but_the_user_is_not(maildir, sync, spam_filter):
    def verdicts():
        senders = ANN, "jo@lowe.example.com", "bo@yung.example.net", ME
        mail = [letter(words("spam", 60, 7), sender=sender) for sender in senders]
        return [verdict.label for verdict in spam_filter.classify_many(mail)]

    assert verdicts() == ["spam"] * 4
    message = sent(fields=f"Cc: Jo <jo@lowe.example.com>, {ME}\nBcc: bo@yung.example.net\n")
    maildir.add("Sent", message)
    sync(sent=[maildir.source("Sent")])
    assert verdicts() == ["unsure", "unsure", "unsure", "spam"]
    spam_filter.forget(message)
    assert verdicts() == ["spam"] * 4
