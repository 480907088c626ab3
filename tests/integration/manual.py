"""The recipes of the manual, and mail to try them on."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
RELEASED = ROOT / "tests/fixtures/recipes/0.1.0.md"
SOCKET = "/run/spamnb/spamd.sock"
SPAM = (ROOT / "corpora/samples/prize.eml").read_bytes()
HAM = (ROOT / "corpora/samples/meeting.eml").read_bytes()
FORGED = b"X-Spam-Flag: YES\nx-spamnb-verdict: spam;\n probability=1\n"


def section(page, heading):
    """The text between a heading and the next."""
    text = (ROOT / "docs" / page).read_text()
    return re.search(rf"^#+ {re.escape(heading)}\n(.*?)(?=^##|\Z)", text, re.M | re.S)[1]


def recipes(page, heading):
    return re.findall(r"^```\w*\n(.*?)^```", section(page, heading), re.M | re.S)


def files_in(text):
    """The code blocks that follow a line with only a file's path."""
    return dict(re.findall(r"^`(/\S+)`:\n\n```\w+\n(.*?)^```", text, re.M | re.S))


def delivered(maildir):
    return [path.read_bytes() for path in sorted(Path(maildir).glob("new/*"))]


def unmarked(message):
    return re.sub(rb"(?m)^X-(Spam-Flag|Spam-Status|Spamnb-Verdict|Bogosity): .*\n", b"", message)
