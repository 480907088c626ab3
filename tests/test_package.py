"""The package works away from the checkout."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_a_built_wheel_classifies_with_its_own_starter(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert sum(entry.file_size for entry in wheel.infolist()) < 10_000_000
        wheel.extractall(tmp_path / "site")
    program = (
        "import spamnb, sys;"
        "print(spamnb.__file__, spamnb.SpamFilter().classify(sys.stdin.read()).label)"
    )
    output = subprocess.check_output(
        [sys.executable, "-c", program],
        input=(ROOT / "corpora" / "samples" / "prize.eml").read_text(),
        text=True,
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
    )
    assert output.split() == [str(tmp_path / "site" / "spamnb" / "__init__.py"), "spam"]
