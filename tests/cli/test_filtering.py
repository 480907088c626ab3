"""classify, train, forget, status, settings and explain, as a user runs them."""

import gzip
import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from spamnb import SpamFilter
from tests.letters import letter, letters, mbox

SAMPLES = Path(__file__).parents[2] / "corpora" / "samples"
HAM, SPAM = letters("ham", 50), letters("spam", 50)


def folder(path, messages):
    path.mkdir()
    for number, raw in enumerate(messages):
        (path / f"{number}.eml").write_bytes(raw)
    return path


@pytest.fixture
def trained(model):
    with SpamFilter(model) as spam_filter:
        spam_filter.partial_fit(HAM + SPAM, ["ham"] * 50 + ["spam"] * 50)


def test_the_first_verdicts_come_from_the_starter_and_create_nothing(spamnb, model):
    done = spamnb("classify", SAMPLES)
    lines = [line.split("\t") for line in done.stdout.splitlines()]
    verdicts = {Path(origin).stem: label for label, _, origin in lines}
    assert verdicts == {"meeting": "ham", "prize": "spam", "receipt": "ham"}
    assert "starter model" in done.stderr
    assert not model.exists()


@pytest.mark.parametrize(
    ("sample", "flags", "status"),
    [("prize", [], 0), ("meeting", [], 1), ("prize", ["--no-starter"], 2)],
)
def test_the_exit_code_is_the_verdict(spamnb, sample, flags, status):
    raw = (SAMPLES / f"{sample}.eml").read_bytes()
    done = spamnb("classify", "--exit-code", *flags, stdin=raw, status=status)
    assert done.stdout.split()[0] == (b"spam", b"ham", b"unsure")[status]


@pytest.mark.usefixtures("trained")
def test_a_large_gzipped_mbox_gets_its_verdicts_in_order(spamnb, tmp_path):
    mail = letters("ham", 500, 100) + letters("spam", 500, 100)
    (tmp_path / "box.gz").write_bytes(gzip.compress(mbox(mail)))
    done = spamnb("classify", "--json", "box.gz")
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    assert list(verdicts[0]) == ["label", "probability", "log_odds", "source"]
    assert [each["source"] for each in verdicts] == [f"box.gz:{n + 1}" for n in range(1000)]
    assert [each["log_odds"] > 0 for each in verdicts] == [False] * 500 + [True] * 500
    assert done.stderr == ""


def test_a_stray_byte_in_an_unknown_charset_stops_nothing(spamnb):
    odd = b'Subject: caf\xe2\nContent-Type: text/plain; charset="x-nonsense"\n\n\xe2\n'
    done = spamnb("classify", stdin=mbox([HAM[0], odd, SPAM[0]]), env=os.environ | {"LANG": "C"})
    assert len(done.stdout.splitlines()) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["classify"], "empty"),
        (["classify", "--exit-code"], "empty"),
        (["classify", "nowhere"], "nowhere: No such file"),
        (["train", "--spam", "nowhere"], "nowhere: No such file"),
        (["train", "--ham", "-"], "empty"),
        (["train", "--index", "nowhere"], "nowhere"),
        (["forget", "nowhere"], "nowhere: No such file"),
        (["forget", SAMPLES], "there is no model"),
        (["evaluate", "--csv", "nowhere"], "nowhere"),
        (["classify", "--ham-threshold", "0.999", SAMPLES], "in that order"),
    ],
)
def test_bad_input_gets_one_line_and_no_verdict(spamnb, arguments, cause):
    done = spamnb(*arguments, status=3)
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert cause in line


@pytest.mark.usefixtures("trained")
def test_a_damaged_model_is_an_error_and_not_a_verdict(spamnb, model):
    os.truncate(model / "ledger.sqlite", 50_000)
    done = spamnb("classify", "--exit-code", stdin=SPAM[0], status=3)
    assert (done.stdout, b"damaged" in done.stderr) == (b"", True)


def test_train_reports_each_count_and_names_what_it_could_not_read(spamnb, tmp_path):
    spamnb("train", "--spam", folder(tmp_path / "a", SPAM[:2]), "--ham", "-", stdin=SPAM[2])
    done = spamnb("train", "--spam", folder(tmp_path / "b", [*SPAM[:6], b""]), status=3)
    assert done.stdout == "3 new, 2 known, 1 relabelled, 1 unreadable\n"
    assert "6.eml" in done.stderr
    assert "train on 40 more ham" in spamnb("status").stdout
    assert spamnb("forget", "a").stdout == "2 forgotten, 0 not in the model\n"
    status = json.loads(spamnb("status", "--json").stdout)
    assert (status["spam"], status["ham"]) == (4, 0)


def test_one_folder_cannot_be_both_spam_and_ham(spamnb, model):
    done = spamnb("train", "--spam", SAMPLES, "--ham", f"{SAMPLES}/", status=3)
    assert "both spam and ham" in done.stderr
    assert not model.exists()


def test_train_takes_short_texts(spamnb, tmp_path):
    (tmp_path / "texts.tsv").write_text("ham\tSee you at two\nspam\tWIN: text 80082 for a prize\n")
    assert spamnb("train", "--csv", "texts.tsv").stdout.startswith("2 new")
    assert spamnb("classify", stdin="WIN: text 80082 for a prize").stdout.startswith("spam")


def test_train_unwraps_mail_that_was_forwarded_as_attachments(spamnb, model):
    parts = "".join(f"--b\nContent-Type: message/rfc822\n\n{raw.decode()}\n" for raw in SPAM[:2])
    wrapper = letter(
        f"--b\n\nThese got through\n{parts}--b--",
        fields="Content-Type: multipart/mixed; boundary=b\n",
    )
    done = spamnb("train", "--unwrap", "--spam", "-", stdin=mbox([wrapper, HAM[0]]), status=3)
    assert done.stdout == b"2 new, 0 known, 0 relabelled, 1 unreadable\n"
    assert SpamFilter(model).forget_many([*SPAM[:2], wrapper]) == [True, True, False]


@pytest.mark.usefixtures("trained")
def test_settings_hold_for_later_commands(spamnb):
    assert "--ham-threshold 1e-30" in spamnb("settings", "--ham-threshold", "1e-30").stdout
    assert spamnb("classify", stdin=letters("ham", 1, 99)[0]).stdout.startswith(b"unsure")


def test_explain_shows_mail_text_as_text(spamnb):
    raw = letter("win \u009b2J<script>prize</script> \u202ecash", "=?utf-8?q?free=1B[2J?=")
    spamnb("train", "--spam", "-", stdin=raw)
    text = spamnb("explain", "--top", "99", stdin=raw).stdout.decode()
    assert "free" in text
    assert text.replace("\n", "").isprintable()
    output = spamnb("explain", "--json", stdin=raw).stdout
    facts = json.loads(output)
    assert b"<" not in output
    assert sum(clue["log_odds"] for clue in facts["clues"]) == pytest.approx(facts["log_odds"])


def test_long_work_shows_progress_on_a_terminal(tmp_path):
    (tmp_path / "box").write_bytes(mbox(letters("ham", 200)))
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "spamnb", "train", "--ham", tmp_path / "box"]
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, check=True)
    assert b"Learning" in os.read(screen, 10_000)


def test_one_piped_message_imports_nothing_heavy(spamnb):
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    log = spamnb("classify", stdin="hello", env=environment).stderr
    imported = {line.split("|")[-1].strip() for line in log.splitlines()}
    assert "spamnb.filter" in imported
    heavy = {"scipy", "regex", "email", "multiprocessing", "spamnb.network", "spamnb.bayes.em"}
    heavy |= {"tinycss2", "spamnb.mail.css"}
    assert not heavy & imported
