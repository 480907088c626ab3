"""Models to look at in a browser. All their mail is from corpora/written.

`python -m tests.web.scenes FOLDER` saves a picture of every page: light, dark and on a phone.
Its review.png is the one in docs/.
"""

import random
import shutil
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path
from unittest.mock import patch

from playwright.sync_api import sync_playwright

from bench.web_server import WebServer
from spamnb import TextClassifier
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.syncer import PlanChanges, Syncer
from tests.sync.homes import DAY, LocalHome
from tests.written import trained_on, written

TICKETS = {
    "billing": ["Where is my refund?", "I was charged twice", "The invoice has the wrong amount"],
    "bug": ["The app crashes on start", "Export fails with an error", "The page stays blank"],
    "sales": ["Can I get a quote for 50 seats?", "Is there a discount for schools?"],
}
UNSURE = [
    {"text": "The page with my invoice fails", "plan": "team"},
    "Is there a refund if we drop 10 seats?",
    "How do I change my password?",
]
LOOKS = {
    "": {"viewport": {"width": 1100, "height": 720}},
    "-dark": {"viewport": {"width": 1100, "height": 720}, "color_scheme": "dark"},
    "-phone": {"viewport": {"width": 360, "height": 740}, "has_touch": True},
}


@contextmanager
def chromium(path):
    with sync_playwright() as playwright:
        options = {"executable_path": path, "args": ["--disable-gpu", "--disable-quic"]}
        with closing(playwright.chromium.launch(**options)) as browser:
            yield browser


def sync(spam_filter, home=None):
    named = {"ham": [home.source("Inbox")], "spam": [home.source("Junk")]} if home else {}
    with Mailboxes() as mailboxes:
        Syncer(spam_filter, mailboxes).run(PlanChanges(named), True)


def mail_scene(folder, days=30):
    """A month of verdicts, of which the last day's are of mail in a followed Maildir."""
    home, shuffler = LocalHome("Maildir", folder / "mail"), random.Random(1)
    mail = [*written("ham-orders"), *written("ham-mixed"), *written("spam-offers")]
    mail = [each for each in mail if b" your " in each]  # in English
    shuffler.shuffle(mail)
    ham, spam = written("ham-people")[:60], written("spam-notices")[:60]
    with trained_on(ham, spam, model=folder / "model") as spam_filter:
        for back in range(days - 1, 0, -1):
            with patch("time.time", return_value=time.time() - back * DAY):
                spam_filter.history.record([mail.pop() for _ in range(shuffler.randint(1, 5))])
        for entry in spam_filter.history.search(verdict="unsure", limit=200):
            is_spam = any(entry.sender.encode() in each for each in written("spam-offers"))
            spam_filter.history.correct(entry.number, "spam" if is_spam else "ham")
        sync(spam_filter, home)
        home.add("Inbox", *mail[:16])
        sync(spam_filter, home)
        spam_filter.rules.allow(["bank.example", "office@school.example"])
        spam_filter.rules.block("prizes.example")
    return home


def text_scene(folder):
    with TextClassifier(folder) as model:
        for label, texts in TICKETS.items():
            model.partial_fit(texts, [label] * len(texts))
        model.queue.add((text, None) for text in UNSURE)


def save_pictures(output, folder):
    mail_scene(folder)
    text_scene(folder / "texts")
    (folder / "empty").mkdir()
    views = {
        "model": {"review": "", "why": "o", "marked": "s", "overview": "/overview"},
        "texts": {"queue": "", "text-why": "o", "learnt": "/learnt", "classes": "/overview"},
        "empty": {"empty": "", "empty-overview": "/overview", "error": "/message/1"},
    }
    with chromium(shutil.which("chromium")) as browser:
        for model, pages in views.items():
            with WebServer(folder / model) as server:
                for look, options in LOOKS.items():
                    page = browser.new_page(**options)
                    page.goto(server.url)
                    page.screenshot(path=output / f"sign-in{look}.png")
                    for name, step in pages.items():
                        _go(page, server, step)
                        whole = name not in ("review", "marked")
                        page.screenshot(path=output / f"{name}{look}.png", full_page=whole)
                        if name == "marked":
                            _press(page, "u")
                    page.close()


def _go(page, server, step):
    """A step is a path, or a key to press on the first page."""
    page.goto(f"{server.url}/?token={server.token}")
    if step.startswith("/"):
        page.goto(server.url + step)
    elif step:
        _press(page, step)


def _press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        save_pictures(Path(sys.argv[1]), Path(scratch))
