"""The systemd unit and the launchd agent."""

import os
import plistlib
import shlex
import subprocess
import sys

import pytest

from spamnb import InputError
from spamnb.setup.service import LaunchdAgent, SystemdUnit
from tests.setup.conftest import daemon
from tests.setup.people import at_terminal
from tests.sync.homes import HAM, SPAM, LocalHome
from tests.sync.test_command import wait_for

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it would install a real agent")


@pytest.fixture(autouse=True)
def validator(program):
    return program("systemd-analyze")


def test_the_unit_is_installed_on_request_and_its_command_files_spam(home, systemctl, spamnb):
    maildir, units = LocalHome("Maildir", home / "Mail"), home / "config/systemd/user"
    maildir.add("Inbox", *HAM[:60], days=30, flags="S")
    maildir.add("Junk", *SPAM[:60], days=30)
    spamnb("setup", "--yes")
    assert not units.exists()
    at_terminal("setup", maildir.root, answers=[("File new", ""), ("systemd user unit", "")])
    assert systemctl()[-3:] == ["daemon-reload", "enable", "restart"]

    [unit] = units.iterdir()
    settings = [line.split("=", 1) for line in unit.read_text().splitlines() if "=" in line]
    variables = [shlex.split(value)[0] for name, value in settings if name == "Environment"]
    environment = dict(each.split("=", 1) for each in variables) | {"HOME": str(home)}
    with daemon(*shlex.split(dict(settings)["ExecStart"]), env=environment, cwd=home):
        maildir.add("Inbox", SPAM[70])
        wait_for(lambda: SPAM[70] in maildir.messages("Junk"))
        spamnb("setup", "--yes")
    assert systemctl().count("restart") == 2

    spamnb("setup", "--remove", "--yes")
    assert (systemctl()[-1], [*units.iterdir()]) == ("disable", [])


def test_systemd_reads_an_awkward_path_as_it_was_written(home, validator, monkeypatch):
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "hunter2")
    unit = SystemdUnit(str(home / 'my "100%n" \\ mail é'))
    (draft := home / unit.path.name).write_bytes(unit.definition())
    assert b"hunter2" not in unit.definition()
    command = [validator, "--user", "verify", draft]
    assert subprocess.run(command, capture_output=True, check=True).stderr == b""
    verbose = os.environ | {"SYSTEMD_LOG_LEVEL": "debug"}
    dump = subprocess.check_output(command, env=verbose, stderr=subprocess.DEVNULL, text=True)
    line = next(line for line in dump.splitlines() if "Command Line:" in line)
    assert shlex.split(line.partition(":")[2]) == unit.command


def test_a_unit_that_is_invalid_or_does_not_start_is_not_left_behind(home, systemctl, model):
    unit = SystemdUnit(str(model))
    (home / "fail-restart").touch()
    with pytest.raises(InputError, match="systemctl --user restart"):
        unit.install()
    unit.command[0] = str(home / "no-python")
    with pytest.raises(InputError, match="not executable"):
        unit.install()
    assert not unit.path.exists()


def test_the_agent_keeps_the_same_command_running(model):
    agent = plistlib.loads(LaunchdAgent(str(model)).definition())
    assert agent["ProgramArguments"][-3:] == ["--model", str(model), "--watch"]
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
