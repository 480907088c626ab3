"""Keeping `spamnb sync --watch` running, as a systemd user unit or a launchd agent."""

import hashlib
import os
import plistlib
import shutil
import subprocess
import sys
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path

from platformdirs import user_config_path, user_data_path

from spamnb.atomic import replacing
from spamnb.errors import InputError

# Sync ends when every login is refused, and frequent tries could get an account locked.
RESTART_SECONDS = 900
_TIMEOUT_SECONDS = 120
# What a service needs of the user's environment to act as setup did. None of it is secret.
_VARIABLES = """PATH PYTHONPATH XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME SPAMNB_IMAP_DAILY_MB
    PYTHON_KEYRING_BACKEND GNUPGHOME PASSWORD_STORE_DIR""".split()


def sync_command(model: str) -> list[str]:
    """One unattended run. With -P, no file in the working directory is taken for a module."""
    return [sys.executable, "-P", "-m", "spamnb", "sync", "--quiet", "--model", model]


class Service(ABC):
    """The service of one model, which is an absolute path or a URL with no password."""

    kind: str

    def __init__(self, model: str) -> None:
        model = model if "://" in model else os.path.realpath(model)
        is_default = model == os.path.realpath(user_data_path("spamnb"))
        digest = hashlib.sha256(os.fsencode(model)).hexdigest()[:8]
        self.name = "spamnb-sync" if is_default else f"spamnb-sync-{digest}"
        self.command = [*sync_command(model), "--watch"]
        self.environment = {name: os.environ[name] for name in _VARIABLES if os.environ.get(name)}

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def definition(self) -> bytes: ...

    @abstractmethod
    def is_manager_running(self) -> bool: ...

    @abstractmethod
    def validate(self, draft: Path) -> None: ...

    @abstractmethod
    def start(self) -> None:
        """Start it now, or again if it is running, and at each login."""

    @abstractmethod
    def stop(self) -> None: ...

    def install(self) -> None:
        """Validate, write and start it. After an error, a first install leaves nothing behind."""
        with tempfile.TemporaryDirectory() as folder:
            (draft := Path(folder, self.path.name)).write_bytes(self.definition())
            self.validate(draft)
        was_installed = self.path.exists()
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(self.path, 0o644) as file:
            file.write(self.definition())
        try:
            self.start()
        except BaseException:
            if not was_installed:
                self.remove()
            raise

    def remove(self) -> None:
        self.stop()
        self.path.unlink()


class SystemdUnit(Service):
    kind = "a systemd user unit"

    @property
    def path(self) -> Path:
        return user_config_path("systemd") / "user" / f"{self.name}.service"

    def definition(self) -> bytes:
        program, *arguments = map(_quoted, self.command)
        lines = [
            "# Written by `spamnb setup`, and removed by `spamnb setup --remove`.",
            "[Unit]",
            "Description=spamnb: learn from mail folders, and file spam",
            "",
            "[Service]",
            f"ExecStart={program} {' '.join(arguments).replace('$', '$$')}",
            *(f"Environment={_quoted('='.join(each))}" for each in self.environment.items()),
            "Restart=on-failure",
            f"RestartSec={RESTART_SECONDS}",
            "Nice=10",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def is_manager_running(self) -> bool:
        return _succeeds("systemctl", "--user", "show-environment")

    def validate(self, draft: Path) -> None:
        if shutil.which("systemd-analyze"):
            _run("systemd-analyze", "--user", "verify", str(draft))

    def start(self) -> None:
        _run("systemctl", "--user", "daemon-reload")
        _run("systemctl", "--user", "enable", self.path.name)
        _run("systemctl", "--user", "restart", self.path.name)

    def stop(self) -> None:
        if not _succeeds("systemctl", "--user", "disable", "--now", self.path.name):
            (self.path.parent / "default.target.wants" / self.path.name).unlink(missing_ok=True)


class LaunchdAgent(Service):
    kind = "a launchd agent"

    @property
    def path(self) -> Path:
        return Path.home() / "Library/LaunchAgents" / f"{self.name}.plist"

    def definition(self) -> bytes:
        return plistlib.dumps(
            {
                "Label": self.name,
                "ProgramArguments": self.command,
                "EnvironmentVariables": self.environment,
                "RunAtLoad": True,
                "KeepAlive": {"SuccessfulExit": False},
                "ThrottleInterval": RESTART_SECONDS,
                "ProcessType": "Background",
            }
        )

    def is_manager_running(self) -> bool:
        return _succeeds("launchctl", "print", f"gui/{os.getuid()}")

    def validate(self, draft: Path) -> None:
        _run("plutil", "-lint", str(draft))

    def start(self) -> None:
        self.stop()
        _run("launchctl", "bootstrap", f"gui/{os.getuid()}", str(self.path))

    def stop(self) -> None:
        _succeeds("launchctl", "bootout", f"gui/{os.getuid()}/{self.name}")  # fails if not loaded


def service_for(model: str) -> Service:
    return LaunchdAgent(model) if sys.platform == "darwin" else SystemdUnit(model)


def _quoted(word: str) -> str:
    """As systemd.syntax(7) has it. A % would start a specifier."""
    for old, new in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("%", "%%")):
        word = word.replace(old, new)
    return f'"{word}"'


def _succeeds(*command: str) -> bool:
    try:
        _run(*command)
    except InputError:
        return False
    return True


def _run(*command: str) -> None:
    try:
        done = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise InputError(f"`{' '.join(command)}` failed: {error}") from error
    if done.returncode:
        raise InputError(f"`{' '.join(command)}` failed: {(done.stderr or done.stdout).strip()}")
