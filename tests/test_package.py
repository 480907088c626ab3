"""The package works away from the checkout."""

import graphlib
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import grimp
import mypy.api

import spamnb

ROOT = Path(__file__).parents[1]


def test_a_built_wheel_classifies_with_its_own_starter(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert sum(entry.file_size for entry in wheel.infolist()) < 10_000_000
        web = [*ROOT.glob("spamnb/web/templates/*"), *ROOT.glob("spamnb/web/static/*")]
        assert {str(path.relative_to(ROOT)) for path in web} <= {*wheel.namelist()}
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


def test_a_users_script_gets_the_type_of_each_public_name(tmp_path, monkeypatch):
    script = tmp_path / "script.py"
    lines = [f"reveal_type({name})" for name in spamnb.__all__]
    script.write_text(
        "\n".join(["from spamnb import *", *lines, "SpamFilter().classify('a').lable\n"])
    )
    monkeypatch.chdir(ROOT)
    *revealed, error, _ = mypy.api.run([str(script)])[0].splitlines()
    assert len(revealed) == len(lines)
    assert all("-> spamnb." in line for line in revealed)
    assert '"Verdict" has no attribute "lable"' in error


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph("spamnb", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    graphlib.TopologicalSorter(imports).prepare()
    assert "spamnb.store.replica" in imports["spamnb.engine.training"]
