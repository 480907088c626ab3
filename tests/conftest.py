import os
import shutil
import subprocess
import sys

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def model(tmp_path, monkeypatch):
    """The default model of each test: a folder that does not exist yet."""
    path = tmp_path / "model"
    monkeypatch.setenv("SPAMNB_MODEL", str(path))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")  # not the user's
    return path


@pytest.fixture
def spamnb(tmp_path):
    """Run the real command in the test's folder. Bytes in give bytes out, and text gives text."""

    def run(*arguments, stdin="", status=0, **options):
        done = subprocess.run(
            [sys.executable, "-m", "spamnb", *map(str, arguments)],
            input=stdin,
            capture_output=True,
            text=isinstance(stdin, str),
            cwd=tmp_path,
            timeout=120,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def program():
    """Find an outside program. Without it a test is skipped, except in CI, where it fails."""

    def find(name, *folders):
        path = shutil.which(name, path=os.pathsep.join([*folders, os.environ["PATH"], "/usr/sbin"]))
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


def pytest_make_parametrize_id(val, argname):
    """Name bytes by their argument: they can be long, and gzip's hold the time."""
    return argname if isinstance(val, bytes) else None
