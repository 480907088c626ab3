"""The front, alone and beside the real bogofilter."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

from spamnb import SpamFilter
from tests.integration.manual import HAM, ROOT, SPAM, recipes, unmarked
from tests.integration.postfix import MASTER, UNPACKED

FRONT = Path(sysconfig.get_path("scripts"), "spamnb-bogofilter")
MBOX = b"".join(b"From a@example.org Mon Jan  5 10:00:00 2026\n%b\n" % m for m in (SPAM, HAM))


@pytest.fixture
def front(tmp_path):
    (tmp_path / "spam.eml").write_bytes(SPAM)

    def run(flags, stdin=b"", status=0, **options):
        command = [FRONT, *flags.split()]
        done = subprocess.run(command, input=stdin, cwd=tmp_path, capture_output=True, **options)
        assert done.returncode == status, done.stderr
        return done.stdout

    return run


@pytest.fixture
def learnt(model):
    def counts():
        with SpamFilter(model) as spam_filter:
            status = spam_filter.status()
        return status.spam, status.ham, status.by_program

    return counts


@pytest.fixture(scope="module")
def both(program, tmp_path_factory):
    """Run the same flags through both programs, which were trained on the same mail."""
    folder = tmp_path_factory.mktemp("both")
    for part in ("new", "cur", "tmp"):
        (folder / "maildir" / part).mkdir(parents=True)
    for name, content in {"spam": SPAM, "ham": HAM, "mbox": MBOX, "maildir/cur/1": SPAM}.items():
        (folder / name).write_bytes(content)

    def run(flags, stdin):
        for name, path in (("ours", FRONT), ("theirs", program("bogofilter"))):
            (folder / name).mkdir(exist_ok=True)
            command = [path, "-C", "-d", name, *flags.split()]
            done = subprocess.run(command, input=stdin, cwd=folder, capture_output=True)
            yield done.returncode, done.stdout

    for flag, name, sample in (("-s", "spam", SPAM), ("-n", "ham", HAM)):
        for mail in ((ROOT / f"corpora/written/{name}.mbox").read_bytes(), sample):
            assert list(run(flag, mail)) == [(0, b"")] * 2
    return run


def shape(output):
    """The output with scores and versions blanked out; fixed-point ones keep their width."""
    output = re.sub(rb"version=\S+", b"version", output)
    return re.sub(
        rb"\b[01]\.(\d+)$|spamicity=[01]\.\d{6}", lambda m: b"#" * len(m[0]), output, flags=re.M
    )


@pytest.mark.parametrize(
    ("flags", "stdin"),
    [
        ("", SPAM),
        ("--unicode=yes", HAM),
        ("-e", HAM),
        ("-t", SPAM),
        ("-TT", HAM),
        ("-v", HAM),
        ("-p", b"X-Bogosity: Ham,\n tests=bogofilter\n" + SPAM),
        ("--passthrough --ham-true", HAM.replace(b"\n", b"\r\n")),
        ("-p -I ham", b""),
        ("-t -M", MBOX),
        ("-t", b""),
        ("-v -B spam ham", b""),
        ("-t -B ham spam", b""),
        ("-TT -M -B mbox", b""),
        ("-TT -b", b"maildir\nham\n"),
        ("-TT -I maildir", b""),
        ("-sn", SPAM),
        ("-Ss", SPAM),
        ("-us", SPAM),
        ("-T spam", b""),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_status_and_output_are_bogofilters(both, flags, stdin):
    ours, theirs = ((status, shape(output)) for status, output in both(flags, stdin))
    assert ours == theirs


def test_claws_mail_gets_each_line_before_it_sends_the_next_path(tmp_path):
    environment = {name: value for name, value in os.environ.items() if "UNBUFFERED" not in name}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command = [shutil.which("timeout"), "60", FRONT, "-T", "-b"]
    with subprocess.Popen(command, cwd=tmp_path, env=environment, bufsize=0, **pipes) as process:
        for name, message, letter in (("a b", SPAM, "S"), ("empty", b"", "U"), ("c", HAM, "H")):
            (tmp_path / name).write_bytes(message)
            process.stdin.write(f"{name}\n".encode())
            path, said, probability = process.stdout.readline().decode().rsplit(" ", 2)
            assert (path, said) == (name, letter)
            assert 0 <= float(probability) <= 1


def test_kmail_finds_no_sign_of_spam_in_a_ham_header(front):
    field = re.search(rb"X-Bogosity: (.*)", front("-p -e", HAM))[1]
    assert re.fullmatch(rb"Ham, tests=bogofilter, spamicity=0\.\d{6}, version=[\d.]+", field)
    assert re.fullmatch(rb"spamnb-bogofilter version [\d.]+\n", front("-V"))


def test_learning_correcting_and_unlearning(front, learnt):
    for flags, stdin, counts in [
        ("-Sn -I spam.eml", b"", (0, 1, 0)),  # Claws Mail corrects mail that was never learnt
        ("-Ns -b", b"spam.eml\n", (1, 0, 0)),
        ("--register-spam --unicode=yes", SPAM, (1, 0, 0)),
        ("-N", SPAM, (1, 0, 0)),
        ("-S", SPAM, (0, 0, 0)),
        ("--register-ham", MBOX, (0, 2, 0)),
    ]:
        assert front(flags, stdin) == b""
        assert learnt() == counts, flags


def test_update_learns_sure_verdicts_and_never_overrules_a_person(front, learnt):
    front("-u --no-starter", SPAM, status=2)
    assert learnt() == (0, 0, 0)
    front("-u", SPAM)
    assert learnt() == (1, 0, 1)
    front("-Sn", SPAM)
    front("-u", SPAM, status=1)
    assert learnt() == (0, 1, 0)


@pytest.mark.parametrize(
    ("cutoffs", "status"),
    [
        ("-o 1", 2),
        ("-o 1,0", 1),
        ("--spam-cutoff=1 --ham-cutoff=1", 1),
        ("-o 0.1,0", 0),
        ("-o 0.1", 0),
        ("-o x", 3),
    ],
)
def test_cutoffs_move_the_verdict(front, cutoffs, status):
    front(cutoffs, SPAM, status=status)


@pytest.mark.parametrize("flags", ["-R", "-m 0.1", "--unicode=no", "-T -B missing", "-O out"])
def test_an_unsupported_flag_or_a_missing_file_is_an_error(front, flags):
    assert front(flags, SPAM, status=3) == b""


@pytest.mark.parametrize("flags", ["-uepR", "-p -M", "--passthrough -d spam.eml", "-ep -O no/out"])
def test_passthrough_writes_the_message_unmarked_after_an_error(front, flags):
    assert front(flags, MBOX, status=3) == MBOX


@pytest.mark.parametrize("flags", ["-p -h", "-uepV", "--version --passthrough", "-hp"])
def test_help_and_version_never_take_the_place_of_a_message(front, flags):
    assert front(flags, HAM, status=3) == HAM
    assert b"spamnb-bogofilter" in front(flags)


def test_help_is_an_error_while_a_message_may_still_come():
    with subprocess.Popen([FRONT, "-p", "-h"], stdin=subprocess.PIPE) as process:
        assert process.wait(60) == 3


def test_a_failed_import_is_an_error_and_not_ham(front, tmp_path):
    (tmp_path / "click.py").write_text("raise ImportError")
    assert front("-p", SPAM, status=3, env=os.environ | {"PYTHONPATH": str(tmp_path)}) == SPAM


def test_output_goes_to_a_file_but_never_over_the_input(front, tmp_path):
    assert front("-p -I spam.eml -O out") == b""
    assert unmarked((tmp_path / "out").read_bytes()) == SPAM != (tmp_path / "out").read_bytes()
    front("-p -I spam.eml -O ./spam.eml", status=3)
    assert (tmp_path / "spam.eml").read_bytes() == SPAM


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        ("-u -e -p -l", r"X-Bogosity: Spam, spamicity=[01]\.\d{6}, version=\S+\n"),
        ("-L tag", r"X-Bogosity: Spam, .*\n"),
        ("-l -Sn", r"register-Sn, 1 messages\n"),
        ("-e -p", ""),
    ],
)
def test_l_writes_a_line_to_the_system_log(front, tmp_path, flags, line):
    (log := tmp_path / "log").touch()
    (tmp_path / "syslog.py").write_text(
        "LOG_PID = LOG_MAIL = LOG_INFO = 0\ndef openlog(*_): pass\n"
        "def syslog(_, line): print(line, file=open('log', 'a'))"
    )
    path = os.pathsep.join([str(tmp_path), str(ROOT)])
    output = front(flags, SPAM, env=os.environ | {"PYTHONPATH": path})
    assert unmarked(output) == (SPAM if "-p" in flags else b"")
    assert re.fullmatch(line, log.read_text())


def test_the_manual_sets_the_command_that_evolution_runs(program, tmp_path):
    program("gsettings"), program(MASTER)  # the schema is unpacked with the mail servers
    environment = {
        "GSETTINGS_SCHEMA_DIR": UNPACKED / "evolution",
        "GSETTINGS_BACKEND": "keyfile",
        "HOME": tmp_path,
        "PATH": f"{FRONT.parent}:/usr/bin",
    }
    [recipe] = recipes("delivery.md", "Evolution")
    shell = ["sh", "-ec", f"{recipe}gsettings get org.gnome.evolution.bogofilter command"]
    assert subprocess.check_output(shell, env=environment, text=True) == f"'{FRONT}'\n"
