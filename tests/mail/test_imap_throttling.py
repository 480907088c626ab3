"""A server that says "not now" is left alone."""

import pytest

from spamnb import InputError
from spamnb.mail.sources import check_source, read_source
from spamnb.mail.sources.imap import account as imap
from spamnb.mail.sources.imap.errors import BACKOFF_SECONDS, LoginRefusedError, ThrottledError
from tests.dovecot import numbered, opened
from tests.scripted_imap import GMAIL_BYE, MICROSOFT_THROTTLING

BODIES = "UID FETCH .*BODY"


@pytest.mark.parametrize("command", ["ID", "EXAMINE", "UID SEARCH", "UID FETCH .*SIZE", BODIES])
@pytest.mark.parametrize(
    ("reply", "seconds"),
    [
        (MICROSOFT_THROTTLING, 299),
        ("BAD Request is throttled. Suggested Backoff Time: 1500 milliseconds", 1.5),
        ("NO Server Unavailable. 15", BACKOFF_SECONDS),
        (GMAIL_BYE, BACKOFF_SECONDS),
        ("NO Some messages could not be FETCHed (Failure) [THROTTLED]", BACKOFF_SECONDS),
        ("NO [OVERQUOTA] Not today", BACKOFF_SECONDS),
        ("NO [UNAVAILABLE] Down for maintenance", BACKOFF_SECONDS),
        ("NO [LIMIT] Rate limit hit", BACKOFF_SECONDS),
        ("NO [INUSE] Mailbox in use", BACKOFF_SECONDS),
    ],
)
def test_nothing_is_sent_after_a_throttled_command(box, proxy, command, reply, seconds):
    box.add("INBOX", numbered(4))
    proxy.answer(command, reply)
    with pytest.raises(ThrottledError) as raised:
        list(read_source(f"{proxy.url(box)}/INBOX"))
    assert reply.removeprefix("* ").partition(" ")[2] in str(raised.value)
    assert raised.value.seconds == seconds
    assert (proxy.count(command), proxy.connections) == (1, 1)
    assert proxy.commands[-1].startswith(command.partition(" .")[0])


def test_the_account_stays_silent_until_its_failure_is_cleared(box, proxy):
    box.add("INBOX", numbered(2))
    proxy.answer(BODIES, MICROSOFT_THROTTLING, times=1)
    with opened(proxy.url(box)) as (account, folder):
        with pytest.raises(ThrottledError):
            list(account.fetch(folder, [1, 2]))
        sent = len(proxy.commands)
        with pytest.raises(ThrottledError):
            account.folders()
        assert len(proxy.commands) == sent
        account.failure = None
        assert [each.mail.raw for each in account.fetch(folder, [1, 2])] == numbered(2)


def test_what_gmail_sends_with_its_warning_is_kept_and_no_more_is_asked(box, proxy, monkeypatch):
    box.add("INBOX", numbered(3))
    monkeypatch.setattr(imap, "_BATCH_BYTES", 1)
    proxy.answer(BODIES, "OK Success [THROTTLED]", forward=True, after=1)
    got = []
    with pytest.raises(ThrottledError):
        got.extend(found.raw for found in read_source(f"{proxy.url(box)}/INBOX"))
    assert (got, proxy.count(BODIES)) == (numbered(2), 2)


def test_gmail_s_warning_stops_a_request_of_several_commands(box, proxy):
    proxy.answer("NAMESPACE", "OK Success [THROTTLED]", forward=True)
    with opened(proxy.url(box)) as (account, _), pytest.raises(ThrottledError):
        account.folders()
    assert proxy.commands[-1] == "NAMESPACE"


def test_throttling_at_the_end_of_idle_is_remembered(box, proxy):
    proxy.answer("IDLE", GMAIL_BYE, forward=True)
    with opened(proxy.url(box)) as (account, folder):
        account.start_idling(folder.url)
        account.finish_idling(0.01)
        assert isinstance(account.failure, ThrottledError)


def test_a_command_ends_with_the_reason_and_an_error_status(box, proxy, spamnb):
    box.add("INBOX", numbered(400))
    proxy.answer(BODIES, MICROSOFT_THROTTLING)
    done = spamnb("train", "--ham", f"{proxy.url(box)}/INBOX", status=3)
    assert "Request is throttled" in done.stderr
    assert "try again in 5 min" in done.stderr
    assert proxy.count(BODIES) == 1


def test_throttling_in_unknown_words_is_not_met_with_a_command_for_each_message(box, proxy):
    box.add("INBOX", numbered(100))
    proxy.answer(BODIES, "NO Zu viele Anfragen")
    with pytest.raises(InputError, match=r"refuses every message \(Zu viele Anfragen\)"):
        next(read_source(f"{proxy.url(box)}/INBOX"))
    assert proxy.count(BODIES) == 30


def test_a_refused_folder_is_not_blamed_on_its_messages(box, proxy):
    box.add("INBOX", numbered(2))
    with opened(proxy.url(box)) as (account, folder):
        account.close()
        proxy.answer("EXAMINE", "NO Not now")
        with pytest.raises(InputError, match="Not now"):
            list(account.fetch(folder, [1, 2]))
    assert proxy.count("EXAMINE") == 2


def test_warnings_mail_and_folder_names_are_not_taken_for_throttling(box, proxy):
    mail = b"Subject: log\r\n\r\nA1 NO [LIMIT] Request is throttled\r\n* BYE [THROTTLED]\r\n"
    box.add("INBOX", [mail])
    proxy.rewrite(rb"^\* SEARCH", b"* NO [OVERQUOTA] Soft quota exceeded\r\n* SEARCH")
    assert [found.raw for found in read_source(f"{proxy.url(box)}/INBOX")] == [mail]
    with pytest.raises(InputError, match="the server answered"):
        check_source(f"{box.url}/[LIMIT]")


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        ("NO [UNAVAILABLE] Temporary authentication failure.", ThrottledError),
        ("NO [ALERT] Too many simultaneous connections. (Failure)", ThrottledError),
        ("NO [SERVERBUG] Server error", ThrottledError),
        ("NO Temporary problem, please try again later", ThrottledError),
        (MICROSOFT_THROTTLING, ThrottledError),
        (GMAIL_BYE, ThrottledError),
        ("NO AUTHENTICATE failed.", LoginRefusedError),
        ("NO [AUTHENTICATIONFAILED] Wrong, or temporarily locked", LoginRefusedError),
        ("* BYE [AUTHENTICATIONFAILED] No", LoginRefusedError),
        ("* BYE Shutting down", InputError),
        (None, InputError),
    ],
)
def test_a_temporary_failure_at_login_is_not_a_refused_password(box, proxy, reply, kind):
    proxy.answer("AUTHENTICATE", reply)
    with pytest.raises(InputError) as raised:
        check_source(f"{proxy.url(box)}/INBOX")
    assert (type(raised.value), proxy.connections) == (kind, 1)


def test_a_server_that_greets_with_bye_is_not_called_again(box, proxy):
    proxy.greeting = "* BYE Too many connections from your address"
    with pytest.raises(ThrottledError, match=r"\(Too many connections from your address\)"):
        check_source(f"{proxy.url(box)}/INBOX")
    assert proxy.connections == 1


def test_dovecot_s_limit_on_connections_is_not_a_refused_password(new_box):
    box = new_box(settings="mail_max_userip_connections = 1")
    with opened(box.url), pytest.raises(ThrottledError, match="Maximum number of connections"):
        check_source(f"{box.url}/INBOX")
