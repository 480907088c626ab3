import os
import tempfile
from pathlib import Path

import pytest

from tests.integration.installing import install_spamnb


@pytest.fixture(scope="session")
def installed():
    """The path of a `spamnb` that any account can run."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        yield install_spamnb(Path(name))


@pytest.fixture(scope="session")
def as_root():
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("mail servers start as root")
