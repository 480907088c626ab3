import os
import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from tests.dovecot import running
from tests.setup.people import Account

# A bus that can start no service, so that nothing of the user's own session is reached.
BUS = """<busconfig><type>session</type><listen>unix:path={folder}/bus</listen>
<policy context="default"><allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
</policy></busconfig>"""


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """A new user with no keyring, no password in the environment, and no service manager."""
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "run").mkdir(mode=0o700)
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path / "run"))
    for name in [*os.environ]:
        if name.startswith(("SPAMNB_IMAP_", "DBUS_")):
            monkeypatch.delenv(name)
    return tmp_path


@pytest.fixture(scope="session")
def server(program):
    with running(program("dovecot")) as server:
        yield server


@pytest.fixture
def account(server, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(server.certificate))
    return Account(server)


@contextmanager
def daemon(*command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def keyring(program, home, monkeypatch):
    """GNOME Keyring, unlocked, on a bus of its own. It gives a function that reads a password."""
    from keyring.backends.SecretService import Keyring

    from tests.sync.test_command import wait_for

    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:  # a socket's path is short
        (config := Path(folder, "bus.conf")).write_text(BUS.format(folder=folder))
        command = program("dbus-daemon"), f"--config-file={config}", "--print-address"
        address = stack.enter_context(daemon(*command)).stdout.readline().strip()
        monkeypatch.setenv("DBUS_SESSION_BUS_ADDRESS", address)
        monkeypatch.delenv("PYTHON_KEYRING_BACKEND")
        command = program("gnome-keyring-daemon"), "--foreground", "--unlock", "-c", "secrets"
        own = os.environ | {"XDG_RUNTIME_DIR": folder, "XDG_DATA_HOME": str(home / "keys")}
        own.pop("GNOME_KEYRING_CONTROL", None)
        process = stack.enter_context(daemon(*command, stdin=subprocess.PIPE, env=own))
        process.stdin.write("login password")
        process.stdin.close()
        wait_for(lambda: Keyring.viable)
        yield lambda account: Keyring().get_password("spamnb", account)


@pytest.fixture
def systemctl(home, monkeypatch):
    """It stands in for the user's service manager, and gives a function that lists the calls."""
    (script := home / "bin/systemctl").parent.mkdir()
    script.write_text(f'#!/bin/sh\necho "$*" >> {home}/calls\n! [ -e "{home}/fail-$2" ]\n')
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{script.parent}{os.pathsep}{os.environ['PATH']}")
    (home / "calls").touch()
    return lambda: [line.split()[1] for line in (home / "calls").read_text().splitlines()]
