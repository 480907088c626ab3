"""A `spamnb` that the mail servers' accounts can run."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from tests.integration.manual import ROOT

UNNEEDED = shutil.ignore_patterns(
    *"site-packages test tests *.a *.opt-?.pyc".split(),
    *"matplotlib mypy pandas playwright sklearn".split(),
)


def within_reach(path, folder):
    """The path, or a copy of it if other users cannot get there, as under root's home."""
    if os.geteuid() or all(parent.stat().st_mode & 0o001 for parent in path.parents):
        return path
    return shutil.copytree(path, folder / path.name, ignore=UNNEEDED)


def install_spamnb(folder):
    home = within_reach(Path(sys.base_prefix), folder)
    source = within_reach(ROOT / "spamnb", folder / "source").parent
    packages = within_reach(Path(sysconfig.get_path("purelib")), folder)
    python = home / f"bin/python3.{sys.version_info.minor}"
    words = ["/usr/bin/env", f"PYTHONPATH={source}:{packages}", f"LD_LIBRARY_PATH={home}/lib"]
    command = folder / "bin-spamnb"
    command.write_text(f'#!/bin/sh\nexec {shlex.join([*words, str(python)])} -Pm spamnb "$@"\n')
    command.chmod(0o755)
    return command
