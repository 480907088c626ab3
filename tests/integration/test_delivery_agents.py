"""procmail and maildrop, with the manual's recipes."""

import subprocess
import sysconfig
from pathlib import Path

import pytest

from bench.serving import Daemon
from spamnb import SpamFilter
from tests.integration.manual import FORGED, HAM, SOCKET, SPAM, delivered, recipes, unmarked

OURS, BOGOFILTER, MAILDROP = "procmail", "A bogofilter recipe for procmail", "maildrop"


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "home"
    for part in ("new", "cur", "tmp"):
        (home / "Maildir/.Junk" / part).mkdir(parents=True)
        (home / "Maildir" / part).mkdir()
    (home / ".local").mkdir()
    (home / ".local/bin").symlink_to(sysconfig.get_path("scripts"))
    return home


@pytest.fixture
def deliver(program, home, model):
    """Both agents reset the environment, so lines before the recipe keep them in this folder."""

    def run(agent, recipe, message, status=0):
        settings = {"HOME": home, "DEFAULT": f"{home}/Maildir/", "SPAMNB_MODEL": model}
        if agent == "procmail":
            settings |= {"MAILDIR": home, "ORGMAIL": settings["DEFAULT"]}
        rules = home / "rules"
        rules.write_text("".join(f'{name}="{to}"\n' for name, to in settings.items()) + recipe)
        rules.chmod(0o600)
        command = [program(agent), *(["-m"] if agent == "procmail" else []), rules]
        done = subprocess.run(command, input=message, cwd=home, capture_output=True, timeout=60)
        assert done.returncode == status, done.stderr

    return run


def agent_and_recipe(heading):
    return "maildrop" if heading == MAILDROP else "procmail", recipes("delivery.md", heading)[0]


def mail_in(folder):
    return [unmarked(message).rstrip(b"\n") + b"\n" for message in delivered(folder)]


@pytest.mark.parametrize("heading", [OURS, BOGOFILTER, MAILDROP])
def test_spam_goes_to_junk_and_ham_to_the_inbox(heading, deliver, home):
    for message in (SPAM, HAM):
        deliver(*agent_and_recipe(heading), message)
    assert mail_in(home / "Maildir/.Junk") == [SPAM]
    assert mail_in(home / "Maildir") == [HAM]


@pytest.mark.parametrize("heading", [OURS, MAILDROP])
def test_a_forged_verdict_files_nothing(heading, deliver, home):
    deliver(*agent_and_recipe(heading), FORGED + HAM)
    assert mail_in(home / "Maildir") == [HAM]


@pytest.mark.parametrize("heading", [OURS, BOGOFILTER, MAILDROP])
def test_a_damaged_model_defers_the_message(heading, deliver, home, model):
    model.mkdir()
    (model / "ledger.sqlite").write_bytes(b"not a database" * 100)
    deliver(*agent_and_recipe(heading), SPAM, status=75)
    assert not list(Path(home).glob("Maildir/**/new/*"))


def test_the_bogofilter_recipe_learns_what_it_scored(deliver, model):
    deliver(*agent_and_recipe(BOGOFILTER), SPAM)
    with SpamFilter(model) as spam_filter:
        assert (spam_filter.status().spam, spam_filter.status().by_program) == (1, 1)


def test_procmail_files_by_the_daemons_verdict(deliver, home, tmp_path, program):
    program("spamc")
    with Daemon(tmp_path) as daemon:
        recipe = recipes("daemon.md", "spamc and procmail")[0].replace(SOCKET, daemon.address)
        for message in (SPAM, FORGED + HAM):
            deliver("procmail", recipe, message)
    assert mail_in(home / "Maildir/.Junk") == [SPAM]
    assert mail_in(home / "Maildir") == [HAM]
