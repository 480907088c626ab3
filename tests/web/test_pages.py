"""The pages, as a person uses them in Chromium."""

import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from bench.web_server import WebServer
from spamnb import SpamFilter, TextClassifier
from tests.sync.conftest import dovecot, imap  # noqa: F401
from tests.sync.homes import HAM, SPAM, LocalHome
from tests.web.scenes import LOOKS, sync, text_scene
from tests.written import trained_on

MARKUP = "<img src=/x onerror=alert(1)><script>alert(1)</script><a href=/x>here</a>"
HOSTILE = [
    (
        f'From: "{MARKUP}" <a@example.org>\nSubject: Hostile \u202e{MARKUP}\n'
        f'Message-ID: <"><b>@example.org>\n\n{MARKUP} {"long" * 100}'
    ).encode(),
    b"From: *@example.org\nSubject: Hostile HTML\nContent-Type: text/html\n\n" + MARKUP.encode(),
]
UNNAMED_CONTROLS = """[...document.querySelectorAll("a, button, input:not([type=hidden])")]
    .filter(each => !(each.innerText.trim() || each.ariaLabel || each.labels?.length))
    .map(each => each.outerHTML)"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("pages")


@pytest.fixture(scope="module")
def home(folder):
    return LocalHome("Maildir", folder / "mail")


@pytest.fixture(scope="module")
def spam_filter(folder, home):
    with trained_on(HAM[-60:], SPAM[-60:], model=folder / "model") as spam_filter:
        sync(spam_filter, home)
        home.add("Inbox", *HAM[:2], *SPAM[:2], *HOSTILE)
        sync(spam_filter, home)
        yield spam_filter


@pytest.fixture(scope="module")
def mail(folder, spam_filter):
    with WebServer(folder / "model") as server:
        yield server


@pytest.fixture(scope="module")
def texts(folder):
    text_scene(folder / "texts")
    with TextClassifier(folder / "texts") as model:
        model.learn({"text": MARKUP, "author": MARKUP}, MARKUP)
    with WebServer(folder / "texts") as server:
        yield server


@contextmanager
def opened(browser, server, **options):
    """A signed-in page. It fails the test on an error of script or policy, or a stray request."""
    page, problems = browser.new_page(**options), []
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: problems.append(error))
    page.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
    page.on("request", lambda sent: sent.is_navigation_request() or problems.append(sent.url))
    page.goto(f"{server.url}/?token={server.token}")
    yield page
    page.close()
    assert problems == []


@pytest.fixture
def page(browser, mail):
    with opened(browser, mail) as page:
        yield page


def press(page, key):
    with page.expect_navigation():
        page.keyboard.press(key)


def click(page, name, within=None):
    with page.expect_navigation():
        (within or page).get_by_role("button", name=name, exact=True).click()


def search(page, text):
    page.keyboard.press("/")
    page.keyboard.type(text)
    press(page, "Enter")


def entry_of(spam_filter, raw):
    return spam_filter.history.search(message_id=re.search("ID: <(.*)>", raw.decode())[1])[0]


def numbers(page):
    links = page.locator(".row .title").evaluate_all("all => all.map(each => each.href)")
    return [int(link.rpartition("/")[2]) for link in links]


def test_signing_in_with_the_form(browser, mail):
    page = browser.new_page()
    page.goto(mail.url)
    for token, title in [("wrong", "Sign in"), (mail.token, "Review")]:
        page.get_by_label("Token").fill(token)
        click(page, "Sign in")
        expect(page.locator("h1")).to_have_text(title)
    assert page.url == f"{mail.url}/"
    page.close()


def test_unsure_mail_comes_first_and_keys_work_down_the_list(page, spam_filter):
    listed = numbers(page)
    verdicts = [spam_filter.history.get(number).verdict for number in listed]
    assert [*dict.fromkeys(verdicts)] == ["unsure", "spam", "ham"]
    for key in "jjk":
        page.keyboard.press(key)
    press(page, "h")
    assert spam_filter.history.get(listed[1]).label == "ham"
    assert numbers(page) == [listed[0], *listed[2:]]
    expect(page.locator(f'.row:focus [href="/message/{listed[2]}"]')).to_be_visible()
    press(page, "u")
    assert (numbers(page), spam_filter.history.get(listed[1]).label) == (listed, None)


def test_marking_moves_the_message_and_undoing_moves_it_back(page, spam_filter, home):
    entry = entry_of(spam_filter, SPAM[0])
    assert SPAM[0] in home.messages("Junk")
    search(page, entry.sender)
    assert (numbers(page), entry_of(spam_filter, SPAM[0]).label) == ([entry.number], None)
    click(page, "Ham")
    expect(page.get_by_role("status")).to_contain_text("moved it to Inbox")
    expect(page.locator(".row")).to_contain_text("marked as ham")
    assert SPAM[0] in home.messages("Inbox")
    click(page, "Undo")
    assert (SPAM[0] in home.messages("Junk"), SPAM[0] in home.messages("Inbox")) == (True, False)


def test_mail_moves_over_imap_and_a_refused_login_is_shown(browser, imap, model, monkeypatch):  # noqa: F811
    with trained_on(HAM[-60:], SPAM[-60:], model=model) as spam_filter:
        sync(spam_filter, imap)
        imap.add("Inbox", *SPAM[:2])
        sync(spam_filter, imap)
    for notice in ("as ham, and moved it", "as ham, but could not move it"):
        with WebServer(model) as server, opened(browser, server) as page:
            press(page, "h")
            expect(page.get_by_role("status")).to_contain_text(notice)
        assert len(imap.messages("Inbox")) == len(imap.messages("Junk")) == 1
        monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", "wrong")


def test_a_sender_is_blocked_allowed_and_removed(page, spam_filter):
    search(page, (entry := entry_of(spam_filter, HAM[0])).sender)
    for key, action in [("b", "block"), ("a", "allow"), ("u", "block")]:
        press(page, key)
        assert spam_filter.rules.list() == [(action, entry.sender)]
    page.get_by_role("link", name="Overview").click()
    click(page, f"Remove {entry.sender}")
    page.get_by_label("Address or domain to allow").fill("Shop.Example")
    click(page, "Allow")
    assert spam_filter.rules.list() == [("allow", "shop.example")]
    click(page, "Undo")
    page.get_by_label("Address or domain to block").fill("no address")
    click(page, "Block")
    expect(page.get_by_role("alert")).to_contain_text("is not an address or a domain")
    assert spam_filter.rules.list() == []


def test_a_sender_cannot_have_a_whole_domain_allowed(page):
    search(page, "Hostile HTML")
    expect(page.get_by_role("button", name="Allow sender")).to_be_disabled()


def test_why_colours_the_words_that_counted(page, mail, spam_filter):
    for raw, side in [(SPAM[1], "spam"), (HAM[1], "ham")]:
        number = entry_of(spam_filter, raw).number
        page.goto(f"{mail.url}/message/{number}")
        clues = spam_filter.history.explain(number).clues
        strongest = next(clue.text for clue in clues if clue.kind == "word")
        assert strongest in page.locator(f".prose mark.{side}.shade3").all_inner_texts()


def test_mail_is_never_live(page, mail, spam_filter):
    search(page, "hostile")
    expect(page.locator("main")).to_contain_text(f"Hostile \ufffd{MARKUP}")
    paths = [page.url, *(f"{mail.url}/message/{number}" for number in numbers(page))]
    assert len(paths) == 3
    for path in paths:
        page.goto(path)
        expect(page.locator("main :is(img, script, b, [href='/x'])")).to_have_count(0)


def test_the_overview_shows_health_plots_and_thresholds(page, mail, spam_filter, home):
    shutil.move(home.root / "Junk", home.root / "Away")
    sync(spam_filter)
    page.reload()
    page.get_by_role("link", name="See what is wrong").click()
    expect(page.locator(".badge.failing")).to_have_count(1)
    shutil.move(home.root / "Away", home.root / "Junk")
    sync(spam_filter, home)

    [counts] = spam_filter.history.daily_counts()
    bar = page.get_by_role("img", name="Verdicts each day").locator("rect.spam")
    expect(bar).to_have_attribute("height", str(counts.spam))
    page.get_by_label("Spam from").fill("0.99")
    click(page, "Save")
    assert spam_filter.status().settings.spam_threshold == 0.99
    click(page, "Undo")
    assert spam_filter.status().settings.spam_threshold == 0.97


def test_the_api_lists_the_history(mail, spam_filter):
    [listed] = mail.get("/api/history?verdict=spam&limit=1&offset=1").json
    assert listed["number"] == spam_filter.history.search(verdict="spam")[1].number
    described = mail.get("/openapi.json").json["components"]["schemas"]["Entry"]
    assert [*listed] == described["required"]
    assert mail.get("/api/history?limit=-1").status == 400


def test_an_empty_history_says_what_to_do_and_a_long_one_has_pages(browser, model):
    with WebServer(model) as server, opened(browser, server) as page:
        expect(page.locator(".empty")).to_contain_text("spamnb setup")
        with SpamFilter(model) as spam_filter:
            spam_filter.configure(history="all")
            server.post("/api/classify", [{"message": each.decode()} for each in HAM[:51]])
        page.reload()
        first = numbers(page)
        press(page, "n")
        assert sorted(first + numbers(page)) == [*range(1, 52)]
        search(page, "okapi")
        expect(page.locator(".empty")).to_contain_text("Nothing matches")
        page.goto(f"{server.url}/message/99")
        expect(page.get_by_role("alert")).to_contain_text("not in the history")


def test_texts_are_labelled_relabelled_and_erased(browser, texts, folder):
    text = "How do I change my password?"
    with opened(browser, texts) as page, TextClassifier(folder / "texts") as model:
        search(page, "password")
        press(page, "1")
        assert (model.label_of(text) is not None, page.locator(".row").count()) == (True, 0)
        press(page, "u")
        assert (model.label_of(text), page.locator(".row").count()) == (None, 1)
        page.keyboard.press("l")
        page.keyboard.type("account")
        press(page, "Enter")
        assert model.label_of(text) == "account"

        page.get_by_role("link", name="Learnt", exact=True).click()
        page.get_by_role("link", name=text).click()
        expect(page.locator("h1")).to_contain_text("Why account")
        expect(page.locator("mark.for", has_text="password")).to_be_visible()
        press(page, "2")
        assert model.label_of(text) not in ("account", None)
        press(page, "u")
        assert model.label_of(text) == "account"
        page.once("dialog", lambda question: question.accept())
        press(page, "x")
        assert (model.label_of(text), len(model.queue.texts())) == (None, 2)


def test_every_page_is_labelled_fits_a_phone_and_goes_dark(browser, mail, texts):
    for server, first in [(mail, "/?q=hostile"), (texts, "/learnt")]:
        with opened(browser, server, color_scheme="dark", **LOOKS["-phone"]) as page:
            page.goto(server.url + first)
            why = page.locator(".title", has_text="onerror").get_attribute("href")
            for path in ("/", first, why, "/overview", "/nothing"):
                page.goto(server.url + path)
                assert page.evaluate(UNNAMED_CONTROLS) == [], path
                assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
                expect(page.locator("body")).to_have_css("background-color", "rgb(18, 21, 26)")
                expect(page.locator("main img")).to_have_count(0)
