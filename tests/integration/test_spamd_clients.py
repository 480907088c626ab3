"""spamc and aiospamc, two independent clients, with every verb that they have."""

import asyncio
import re
import subprocess

import aiospamc
import pytest

from bench.serving import Daemon, request, wait_for
from tests.integration.manual import HAM, SPAM, unmarked


@pytest.fixture(scope="module", params=["unix", "tcp"])
def daemon(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("daemon")
    options = ["--model", folder / "model", "--allow-learn", "--max-size", "5MB"]
    with Daemon(folder, *options, tcp=request.param == "tcp") as daemon:
        yield daemon


@pytest.fixture
def spamc(daemon, program):
    def run(*options, message=SPAM, status=0):
        command = [program("spamc"), "-F", "/dev/null", *daemon.spamc_options, *options]
        done = subprocess.run(command, input=message, capture_output=True, timeout=60)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run


@pytest.fixture
def aio(daemon):
    if isinstance(daemon.address, str):
        place = {"socket_path": daemon.address}
    else:
        place = dict(zip(("host", "port"), daemon.address, strict=True))
    return lambda verb, *arguments, **options: asyncio.run(verb(*arguments, **place, **options))


def test_spamc_check_exits_with_1_for_spam(spamc):
    points, required = spamc("-x", "-c", status=1).split(b"/")
    assert float(points) >= float(required) == 5
    assert float(spamc("-x", "-c", message=HAM).split(b"/")[0]) < 5


def test_spamc_gets_symbols_reports_and_a_pong(spamc):
    assert spamc("-x", "-y") == b"SPAMNB_SPAM"
    assert b"spamnb: spam, probability" in spamc("-x", "-r")
    assert spamc("-x", "-r", message=HAM) == b""
    assert b"spamnb: ham, probability" in spamc("-x", "-R", message=HAM)
    assert spamc("-x", "-K") == b"SPAMD/1.5 0\n"


@pytest.mark.parametrize("message", [SPAM, HAM])
def test_the_rows_of_a_report_add_up_to_the_score_as_postal_reads_them(daemon, message):
    reply = daemon.ask(request("REPORT", message, version="1.2")).decode()
    _, rows = re.split(r"(?m)^---.*\n", reply)
    points = [float(re.fullmatch(r"([- ]?[\d.]+)\s+\w+\s+.*", row)[1]) for row in rows.splitlines()]
    assert sum(points) == float(re.search(r"Spam: \w+ ; (\S+)", reply)[1]) != 0


@pytest.mark.parametrize("options", [[], ["--headers"]])
@pytest.mark.parametrize(
    "message",
    [
        SPAM,
        SPAM.replace(b"\n", b"\r\n"),
        SPAM.replace(b"\n\n", b"\n\r\n", 1),
        SPAM + b"\xff\xfe no final newline",
        SPAM * 4000,
    ],
    ids=["lf", "crlf", "mixed", "8bit", "2MB"],
)
def test_spamc_gets_the_message_back_marked(spamc, options, message):
    marked = spamc("-x", "-s", "5000000", *options, message=message)
    assert marked.count(b"\nX-Spam-Flag: YES") == 1
    assert unmarked(marked) == message


def test_spamc_loses_nothing_after_a_nul(spamc):
    message = SPAM + b"\0 and more\n"
    assert spamc("--headers", message=message) == message
    assert unmarked(marked := spamc("-x", message=message)) == message != marked


def test_spamc_passes_on_a_message_that_is_too_large(spamc, daemon):
    large = SPAM * 12000
    assert spamc("-s", "9000000", message=large) == large
    wait_for(lambda: "refused with 65" in daemon.log())


def test_spamc_trains_and_forgets(spamc):
    assert spamc("-x", "-L", "ham") == b"Message successfully un/learned\n"
    assert spamc("-x", "-L", "ham") == b"Message was already un/learned\n"
    assert spamc("-x", "-y") == b"SPAMNB_HAM"
    for kind, label in (("report", b"SPAM"), ("report", b"SPAM"), ("revoke", b"HAM")):
        assert spamc("-x", "-C", kind) == b"Message successfully reported/revoked\n"
        assert spamc("-x", "-y") == b"SPAMNB_" + label
    assert spamc("-x", "-L", "forget") == b"Message successfully un/learned\n"
    assert spamc("-x", "-L", "forget") == b"Message was already un/learned\n"


@pytest.mark.parametrize("compress", [False, True])
def test_aiospamc_gets_every_kind_of_answer(aio, compress):
    def body(verb, message):
        response = aio(verb, message, compress=compress)
        assert response.headers.spam.value is (message == SPAM)
        assert (response.headers.spam.score >= response.headers.spam.threshold) is (message == SPAM)
        return response.body

    assert aio(aiospamc.ping).message == "PONG"
    assert body(aiospamc.check, SPAM) == body(aiospamc.check, HAM) == b""
    assert body(aiospamc.symbols, HAM) == b"SPAMNB_HAM"
    assert body(aiospamc.report, HAM).startswith(b"spamnb: ham")
    assert body(aiospamc.report_if_spam, SPAM).startswith(b"spamnb: spam")
    assert body(aiospamc.report_if_spam, HAM) == b""
    marked = body(aiospamc.process, SPAM)
    assert unmarked(marked) == SPAM != marked
    assert body(aiospamc.headers, SPAM) == marked[: marked.index(b"\n\n") + 2]


def test_aiospamc_trains_and_forgets(aio):
    assert aio(aiospamc.tell, HAM, "spam", set_action="local").headers.did_set.local
    assert aio(aiospamc.check, HAM).headers.spam.value
    assert aio(aiospamc.tell, HAM, "spam", remove_action="local").headers.did_remove.local
    assert not aio(aiospamc.check, HAM).headers.spam.value
