import base64
import os
import re
import resource
import subprocess
import sys
from email import message_from_bytes
from pathlib import Path

import pytest

from bench.serving import wait_for
from spamnb import SpamFilter
from spamnb.mail.mime import MAX_MESSAGE_BYTES
from spamnb.store.sqlite import SNAPSHOT
from tests.integration.manual import FORGED, HAM, ROOT, SPAM, unmarked
from tests.letters import letters


def label(marked):
    return message_from_bytes(marked[:5000])["X-Spamnb-Verdict"].split(";")[0]


def test_the_three_fields_agree_with_classify(spamnb, model):
    marked = message_from_bytes(spamnb("filter", stdin=SPAM).stdout)
    verdict, probability, _ = spamnb("classify", stdin=SPAM).stdout.decode().split()
    assert marked["X-Spamnb-Verdict"] == f"{verdict}; probability={probability}"
    assert marked["X-Spam-Flag"] == "YES"
    assert marked["X-Spam-Status"].startswith("Yes, score=")
    assert not model.exists()


def test_forged_verdicts_change_nothing(spamnb):
    marked = spamnb("filter", stdin=HAM).stdout
    assert spamnb("filter", stdin=FORGED + HAM).stdout == marked
    assert spamnb("filter", stdin=marked).stdout == marked
    assert b"\nX-Spam-Flag: NO\n" in marked


def test_with_its_own_header_it_leaves_another_filters_alone(spamnb):
    others = b"X-Spam-Flag: YES\nX-Spam-Status: Yes, score=7.1\n"
    marked = spamnb(
        "filter", "--own-header", stdin=b"X-Spamnb-Verdict: spam\n" + others + HAM
    ).stdout
    assert label(marked) == "ham"
    assert re.sub(rb"X-Spamnb-Verdict.*\n", b"", marked, count=1) == others + HAM


def test_a_slow_recount_passes_the_message_on_without_a_verdict_and_is_finished_later(
    spamnb, model, tmp_path
):
    with SpamFilter(model) as spam_filter:
        spam_filter.partial_fit(letters("ham", 200), ["ham"] * 200)
    (snapshot := model / SNAPSHOT).unlink()
    (tmp_path / "sitecustomize.py").write_text(
        "import sys, time\n"
        "from spamnb.store.ledger import Ledger\n"
        "if 'filter' in sys.orig_argv: Ledger.reading = lambda *_, **__: time.sleep(60)"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(tmp_path), str(ROOT)])}
    done = spamnb("filter", "--timeout", 1, stdin=FORGED + SPAM, env=environment)
    assert done.stdout == SPAM
    assert b"no verdict after 1 s" in done.stderr
    wait_for(snapshot.exists)


ENVELOPE = b"From a@example.org Mon Jan  5 10:00:00 2026\n"


@pytest.mark.parametrize(
    "message",
    [
        b"",
        b"Subject: no body",
        b"Subject: \xe2\r\n\r\nan LF part\n\0and no final newline",
        ENVELOPE + HAM + b"\n" + ENVELOPE + SPAM + b">From here\n",
        b"\x1f\x8b\x08 like gzip",
    ],
)
def test_output_less_our_fields_is_the_input(spamnb, message):
    done = spamnb("filter", stdin=message)
    assert unmarked(done.stdout) == message
    assert (done.stdout.count(b"X-Spamnb-Verdict"), done.stderr) == (1, b"")


def test_spam_with_a_30_mb_attachment_gets_its_verdict_and_passes_whole(spamnb):
    header, _, text = SPAM.partition(b"\n\n")
    message = (
        b'%b\nContent-Type: multipart/mixed; boundary="b"\n\n--b\n\n%b\n--b\n'
        b"Content-Type: application/pdf\nContent-Transfer-Encoding: base64\n\n%b--b--\n"
    ) % (header, text, base64.encodebytes(bytes(30_000_000)))
    marked = spamnb("filter", stdin=message).stdout
    assert label(marked) == "spam"
    assert unmarked(marked[:5000]) + marked[5000:] == message


def test_a_message_past_the_size_limit_passes_as_unsure_under_a_memory_cap(spamnb):
    message = FORGED + SPAM + b"more\n" * (MAX_MESSAGE_BYTES // 4)
    marked = spamnb(
        *("filter", "--timeout", 0),
        stdin=message,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9)),
    ).stdout
    assert label(marked) == "unsure"
    assert FORGED + unmarked(marked[:5000]) + marked[5000:] == message


def test_a_message_nested_past_the_limit_passes_and_is_not_ham(spamnb):
    message = b"Content-Type: message/rfc822\n\n" * 5000 + HAM
    marked = spamnb("filter", stdin=message).stdout
    assert label(marked) != "ham"
    assert unmarked(marked) == message


@pytest.mark.parametrize(
    "arguments",
    [
        ["filter", "--no-such-option"],
        ["filter", "a-file"],
        ["--model", "misplaced", "filter"],
        ["filter", "--spam-threshold", "0.1", "--ham-threshold", "0.9"],
    ],
)
def test_a_usage_error_writes_the_message_unmarked(spamnb, arguments):
    done = spamnb(*arguments, stdin=FORGED + SPAM * 2000, status=75)
    assert done.stdout == FORGED + SPAM * 2000
    assert done.stderr


def test_a_damaged_model_writes_the_message_unmarked(spamnb, model):
    model.mkdir()
    (model / "ledger.sqlite").write_bytes(b"not a database" * 100)
    done = spamnb("filter", stdin=SPAM, status=75)
    assert done.stdout == SPAM
    assert b"damaged" in done.stderr


BUG = "from spamnb import SpamFilter\ndef bug(*_): raise {}\nSpamFilter.{} = bug"


@pytest.mark.parametrize(
    ("module", "text"),
    [
        ("click", "raise ImportError"),
        ("numpy", "not Python at all"),
        ("sitecustomize", BUG.format("KeyError", "mark_of")),
        ("sitecustomize", BUG.format("MemoryError", "close")),
        ("sitecustomize", BUG.format("SystemExit(0)", "mark_of")),
        ("sitecustomize", BUG.format("KeyboardInterrupt", "mark_of")),
    ],
)
def test_a_failed_import_or_a_bug_writes_the_message_unmarked(spamnb, tmp_path, module, text):
    (tmp_path / f"{module}.py").write_text(text)
    done = spamnb("filter", stdin=SPAM, status=75, env=os.environ | {"PYTHONPATH": str(tmp_path)})
    assert done.stdout == SPAM


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_defers_the_message():
    with Path("/dev/full").open("wb") as full:
        command = [sys.executable, "-m", "spamnb", "filter"]
        done = subprocess.run(command, input=SPAM, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 75
    assert b"No space left" in done.stderr


def test_help_does_not_take_the_place_of_a_message(spamnb):
    assert spamnb("filter", "--help", stdin=HAM, status=75).stdout == HAM
    assert "Example:" in spamnb("filter", "--help").stdout


@pytest.mark.parametrize("arguments", [["filter", "-h"], ["--version", "filter"]])
def test_help_defers_a_message_that_has_not_come_yet(arguments):
    command = [sys.executable, "-m", "spamnb", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 75
