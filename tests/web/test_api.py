"""The API, through a real server."""

import json
import os
import signal
import sqlite3
import stat
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import jsonschema
import pytest
from openapi_spec_validator import validate
from prometheus_client.parser import text_string_to_metric_families

from bench.serving import wait_for
from bench.web_server import WebServer
from spamnb import SpamFilter, TextClassifier
from tests.models import server, url  # noqa: F401
from tests.written import written

TICKETS = [
    {"text": "Where is my refund? I was charged twice", "label": "billing", "id": "t-1"},
    {"text": "The app crashes when I open it", "label": "bug", "id": 2},
    {"text": {"text": "Can I get a quote", "author": "buyer7"}, "label": "sales"},
]


@pytest.fixture(scope="module")
def mail_model(tmp_path_factory):
    return tmp_path_factory.mktemp("mail")


@pytest.fixture(scope="module")
def mail(mail_model):
    with WebServer(mail_model, "--workers", 1) as web:
        yield web


@pytest.fixture(scope="module")
def text_model(tmp_path_factory):
    return tmp_path_factory.mktemp("texts") / "new"


@pytest.fixture(scope="module")
def texts(text_model):
    with WebServer(text_model, "--text", "--workers", 1) as web:
        assert call(web, "learn", TICKETS) == [{"outcome": "new"}] * 3
        yield web


def call(web, name, body=None, query="", **headers):
    """The answer to a good request, which must be as the server's own description has it."""
    path, method = f"/api/{name}", "get" if body is None else "post"
    reply = web.get(path + query) if body is None else web.post(path + query, body, **headers)
    assert reply.status == 200, reply.text
    described = web.get("/openapi.json").json
    operation = described["paths"][path][method]
    pairs = [(reply.json, operation["responses"]["200"])]
    if isinstance(body, dict | list):
        pairs.append((body, operation["requestBody"]))
    for value, part in pairs:
        schema = part["content"]["application/json"]["schema"]
        jsonschema.Draft202012Validator(schema | {"components": described["components"]}).validate(
            value
        )
    return reply.json


def samples(web):
    families = text_string_to_metric_families(web.get("/metrics").text)
    return {
        (each.name, *each.labels.values()): each.value
        for family in families
        for each in family.samples
    }


def holds(folder, secret):
    return any(secret in file.read_bytes() for file in folder.iterdir())


def test_the_descriptions_are_valid_openapi(mail, texts):
    validate(mail.get("/openapi.json").json)
    validate(texts.get("/openapi.json").json)


@pytest.mark.parametrize("name", ["classify", "explain"])
def test_a_message_gets_the_answer_of_the_command(mail, mail_model, spamnb, name):
    message = written("spam")[0]
    printed = spamnb(name, "--json", "--model", mail_model, stdin=message).stdout
    assert call(mail, name, message) == json.loads(printed)


def test_each_form_of_batch_keeps_its_order(mail):
    messages = [*written("spam")[:5], *written("ham-people")[:200]]
    expected = [call(mail, "classify", each)["log_odds"] for each in messages[::51]]
    mbox = b"".join(b"From - Mon Jan  5 10:00:00 2026\n%b\n" % each for each in messages)
    for answers in (
        call(mail, "classify", mbox, Content_Type="application/mbox"),
        call(mail, "classify", [{"message": each.decode()} for each in messages]),
        call(mail, "classify", [{"base64": b64encode(each).decode()} for each in messages]),
    ):
        assert [each["log_odds"] for each in answers[::51]] == pytest.approx(expected, abs=1e-3)
        assert answers[-1]["source"] == "-:205"
    assert call(mail, "classify", []) == []


def test_clients_that_share_a_batch_each_get_their_own_answer(mail, mail_model):
    messages = written("spam-mixed")[:64]
    with ThreadPoolExecutor(16) as clients, SpamFilter(mail_model) as spam_filter:
        replies = clients.map(lambda each: mail.post("/api/classify", each), messages)
        expected = [verdict.log_odds for verdict in spam_filter.classify_many(messages)]
        assert [each.json["log_odds"] for each in replies] == pytest.approx(expected, abs=1e-3)


def test_mail_is_learnt_corrected_and_forgotten_and_the_metrics_count_it(mail):
    message, before = written("ham-people")[250], samples(mail)
    for label, outcome in [("spam", "new"), ("spam", "known"), ("ham", "relabelled")]:
        assert call(mail, "learn", message, f"?label={label}") == {"outcome": outcome}
        assert call(mail, "classify", message)["label"] == label
    assert samples(mail)["spamnb_learnt", "ham"] == 1
    assert call(mail, "forget", message) == {"outcome": "forgotten"}
    assert call(mail, "forget", message) == {"outcome": "unknown"}
    mail.get("/api/history", Authorization=None)
    after = samples(mail)
    assert after["spamnb_learnt", "ham"] == 0
    for key, count in {
        ("spamnb_verdicts_total", "spam"): 2,
        ("spamnb_training_total", "relabelled"): 1,
        ("spamnb_requests_total", "refused"): 1,
        ("spamnb_request_duration_seconds_count",): 17,
    }.items():
        assert after[key] - before[key] == count, key


@pytest.mark.parametrize(
    ("path", "kind", "body", "status", "cause"),
    [
        ("classify", "application/x-www-form-urlencoded", b"Subject: a", 415, "message/rfc822"),
        ("classify", "message/rfc822", b" \n", 400, "empty"),
        ("classify", "message/rfc822", b"\x1f\x8b\x08", 400, "gzip"),
        ("classify", "application/mbox", b"Subject: a\n\n", 400, "mbox starts"),
        ("classify", "application/json", b"{", 400, "not JSON"),
        ("classify", "application/json", b"[" * 100_000, 400, "not JSON"),
        ("classify", "application/json", b'{"text": "a"}', 400, '"message"'),
        ("classify", "application/json", b'[{"message": "a"}, {"base64": "*"}]', 400, "item 2"),
        ("classify", "application/json", b"[%b{}]" % (b"{}," * 10_000), 413, "10,000"),
        ("explain", "application/json", b"[%b{}]" % (b"{}," * 100), 413, "100"),
        ("learn", "message/rfc822", b"Subject: a\n\n", 400, "?label="),
        ("learn?label=junk", "message/rfc822", b"Subject: a\n\n", 400, "junk"),
        ("nothing", "message/rfc822", b"Subject: a\n\n", 404, "nothing at"),
    ],
)
def test_an_error_is_json_that_names_its_cause(mail, path, kind, body, status, cause):
    reply = mail.post(f"/api/{path}", body, Content_Type=kind)
    assert (reply.status, list(reply.json)) == (status, ["error"])
    assert cause in reply.json["error"]


def test_a_batch_with_a_bad_item_is_not_learnt_at_all(mail):
    batch = [{"message": "Subject: a", "label": "spam"}, {"message": "Subject: b", "label": 1}]
    assert mail.post("/api/learn", batch).status == 400
    assert call(mail, "forget", {"message": "Subject: a"}) == {"outcome": "unknown"}


def test_a_killed_worker_is_replaced(mail):
    def workers():
        tasks = Path(f"/proc/{mail.process.pid}/task").glob("*/children")
        children = [pid for task in tasks for pid in task.read_text().split()]
        return [p for p in children if b"spawn_main" in Path(f"/proc/{p}/cmdline").read_bytes()]

    call(mail, "classify", b"Subject: a")
    [worker] = workers()
    os.kill(int(worker), signal.SIGKILL)
    assert "killed" in mail.post("/api/classify", b"Subject: a").json["error"]
    wait_for(lambda: mail.post("/api/classify", b"Subject: a").status == 200)


def test_texts_are_classified_and_explained_as_the_library_does(texts, text_model):
    record = {"text": "a quote for the app", "author": "buyer7"}
    with TextClassifier(text_model) as model:
        expected = model.explain(record)
    answers = call(texts, "classify", [{"text": record}, {"text": "refund", "id": 7}])
    assert [(each["label"], each["id"]) for each in answers] == [("sales", None), ("billing", 7)]
    assert answers[0]["probabilities"] == pytest.approx(expected.prediction.probabilities)
    assert call(texts, "explain", {"text": record})["fields"] == pytest.approx(expected.fields)


def test_a_text_is_relabelled_and_forgotten_by_its_id(texts):
    call(texts, "learn", {"text": "The invoice is wrong", "id": "t-9"}, "?label=bug")
    assert call(texts, "learn", {"id": "t-9", "label": "billing"}) == {"outcome": "relabelled"}
    outcomes = call(texts, "forget", [{"id": "t-9"}, {"text": "never seen"}])
    assert outcomes == [{"outcome": "forgotten"}, {"outcome": "unknown"}]


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("classify", b"Subject: a", 415),
        ("classify", {"text": 5}, 400),
        ("classify", {"text": "a", "author": "b"}, 400),
        ("classify", {"text": {str(n): n for n in range(200)}}, 413),
        ("learn", {"text": "a"}, 400),
        ("learn", {"text": "a", "label": "\ud800"}, 400),
        ("learn", {"text": "a", "label": "b", "id": [1]}, 400),
        ("learn", {"id": "never seen", "label": "b"}, 400),
    ],
)
def test_a_bad_text_is_refused(texts, path, body, status):
    reply = texts.post(f"/api/{path}", body)
    assert (reply.status, list(reply.json)) == (status, ["error"])


def test_one_bad_text_does_not_fail_the_requests_beside_it(texts):
    bodies = [{"text": "refund"}, {"text": {str(n): n for n in range(200)}}] * 20
    with ThreadPoolExecutor(16) as clients:
        replies = clients.map(lambda body: texts.post("/api/classify", body), bodies)
        assert [reply.status for reply in replies] == [200, 413] * 20


def test_unsure_texts_wait_in_a_private_queue_until_learnt_or_forgotten(texts, text_model):
    batch = [{"text": f"zebra secret{n}", "id": f"z-{n}"} for n in range(3)]
    sure = " ".join([TICKETS[0]["text"], "zebra"])
    *unsure, answer = call(texts, "classify", [*batch, {"text": sure}])
    assert unsure[0]["probability"] < 0.9 < answer["probability"]
    assert len(call(texts, "history", query="?q=ZEBRA")) == 3
    assert stat.S_IMODE((text_model / "queue.sqlite").stat().st_mode) == 0o600
    assert holds(text_model, b"secret1")

    assert call(texts, "forget", {"id": "z-0"}) == {"outcome": "forgotten"}
    with TextClassifier(text_model) as model:
        model.forget("z-1")
    call(texts, "learn", batch[2], "?label=bug")
    assert call(texts, "history", query="?q=zebra") == []
    assert not holds(text_model, b"secret0")
    assert not holds(text_model, b"secret1")


def test_the_queue_is_bounded_in_length_and_age(texts, text_model):
    call(texts, "classify", [{"text": f"filler {n}"} for n in range(600)])
    waiting = call(texts, "history", query="?limit=1000")
    assert {each["text"]["text"] for each in waiting} == {f"filler {n}" for n in range(100, 600)}
    assert (found := [each["probability"] for each in waiting]) == sorted(found)
    with closing(sqlite3.connect(text_model / "queue.sqlite")) as database, database:
        database.execute("UPDATE queue SET time = time - 31 * 86400")
    assert call(texts, "history") == []


def test_no_queue_keeps_nothing_and_a_text_model_is_known_as_one(texts, text_model):
    with WebServer(text_model, "--no-queue") as web:
        assert call(web, "classify", {"text": "okapi"})["probability"] < 0.9
    assert not holds(text_model, b"okapi")


def test_a_kept_verdict_is_listed_at_once_and_erased_by_forget(url):  # noqa: F811
    """On PostgreSQL, for a change."""
    with SpamFilter(url) as spam_filter:
        spam_filter.configure(history="all")
    with WebServer(url) as web:
        call(web, "classify", message := written("spam")[0])
        assert [each["command"] for each in call(web, "history")] == ["web"]
        assert {web.get(path).status for path in ("/", "/message/1", "/overview")} == {200}
        call(web, "forget", message)
        assert call(web, "history") == []
