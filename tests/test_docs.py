"""The docs say what the product does."""

import doctest
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(console|pycon)\n(.*?)^```", re.MULTILINE | re.DOTALL)
LENIENT = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def run_console(block):
    for example in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
        pattern = r"(.*?<<-?'?(\w+)'?\n(?s:.*?)\n\2\n|(?:.*\\\n)*.*\n)((?s:.*))"
        command, _, expected = re.fullmatch(pattern, example).groups()
        done = subprocess.run(
            ["bash", "-c", command], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        assert doctest.OutputChecker().check_output(expected, done.stdout, LENIENT), (
            f"{command}{done.stdout}"
        )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_give_what_they_show(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "corpora", tmp_path / "corpora")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", PATH)
    names = {}
    for kind, block in BLOCK.findall(page.read_text()):
        if kind == "console":
            run_console(block)
        else:
            examples = doctest.DocTestParser().get_doctest(block, names, page.name, None, 0)
            runner = doctest.DocTestRunner(optionflags=LENIENT)
            assert not runner.run(examples, clear_globs=False).failed
            names = examples.globs


def test_every_link_leads_somewhere_and_the_readme_to_every_page():
    def targets(page):
        links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
        return {(page.parent / link).resolve() for link in links}

    assert [target for page in PAGES for target in targets(page) if not target.exists()] == []
    assert set(PAGES[1:]) <= targets(PAGES[0])


def anchors(page):
    """The page's headings, as GitHub turns them into anchors."""
    prose = re.sub(r"(?ms)^```.*?^```", "", page.read_text())
    headings = re.findall(r"(?m)^#+ (.*)", prose)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_anchor_is_a_heading():
    broken = [
        f"{page.name}: {link}#{anchor}"
        for page in [*PAGES, ROOT / "CHANGELOG.md"]
        for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#([^)]+)", page.read_text())
        if anchor not in anchors(page.parent / link if link else page)
    ]
    assert broken == []


def test_the_command_reference_is_up_to_date():
    assert (ROOT / "docs" / "commands.md").read_text() == reference.page()


def test_every_command_has_an_example():
    helps = {context.command_path: context.get_help() for context in reference.contexts()}
    assert [name for name, text in helps.items() if "Example" not in text] == []
    assert "spamnb classify" in helps


def test_a_shell_can_complete_a_command():
    request = {"_SPAMNB_COMPLETE": "bash_complete", "COMP_WORDS": "spamnb cla", "COMP_CWORD": "1"}
    output = subprocess.check_output(["spamnb"], env=request | {"PATH": PATH}, text=True)
    assert output == "plain,classify\n"
