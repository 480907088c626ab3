"""The API and the pages of a text model read input as the commands do."""

import pytest

from bench.web_server import WebServer
from spamnb import TextClassifier
from spamnb.web.text_pages import TextPages
from spamnb.web.text_service import TextService


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("texts")


@pytest.fixture(scope="module")
def classifier(folder):
    with TextClassifier(folder) as model:
        model.partial_fit(["refund", {"text": "crash", "user_id": "ann"}], ["billing", "bugs"])
        yield model


@pytest.fixture(scope="module")
def web(folder, classifier):
    with WebServer(folder, "--workers", 1) as server:
        yield server


def test_a_label_in_another_spelling_is_the_known_class(web, classifier):
    given = {"a": "Billing.", "b": " sales", "c": "SALES", "d": 7}
    web.post("/api/learn", [{"text": text, "label": label} for text, label in given.items()])
    assert classifier.labels_of(list(given)) == ["billing", "sales", "sales", 7]


def test_a_typed_label_is_the_known_class(folder, classifier):
    classifier.queue.add([("it hangs", None)])
    form = {"id": str(classifier.queue.texts()[0].id.identity), "label": "BUGS"}
    TextPages(TextService(classifier, str(folder), True)).label(form)
    assert classifier.label_of("it hangs") == "bugs"


def test_an_empty_text_has_no_class_and_is_not_queued(web, classifier):
    before = classifier.queue.texts()
    for name in "classify", "explain":
        assert web.post(f"/api/{name}", {"text": " ", "id": 3}).json["label"] is None
    assert classifier.queue.texts() == before


@pytest.mark.parametrize(
    ("name", "item", "cause"),
    [
        ("learn", {"text": "", "label": "bugs"}, "item 1: a text labelled 'bugs' is empty"),
        ("learn", {"text": "a", "label": "bugs", "id": ""}, "item 1: an id is empty"),
        ("learn", {"text": "a", "label": "N/A"}, "marks a missing value"),
        ("classify", {"text": "a", "id": ""}, "an id is empty"),
        ("classify", {"text": {"text": "a", "usr_id": "ann"}}, "did you mean 'userid'"),
    ],
)
def test_what_the_command_would_not_take_is_refused(web, name, item, cause):
    reply = web.post(f"/api/{name}", [item])
    assert reply.status == 400
    assert cause in reply.json["error"]


def test_a_queued_text_is_shown_though_its_field_now_looks_misspelt(web, classifier):
    classifier.queue.add([({"text": "okapi", "usr_id": "bob"}, None)])
    number = classifier.queue.texts()[0].id.identity
    assert {web.get(path).status for path in ("/", "/api/history", f"/text/{number}")} == {200}
