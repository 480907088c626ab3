import json
from contextlib import closing

import numpy as np
import pytest

from bench.serving import request, tell
from spamnb import ModelError, SpamFilter
from spamnb.server import service
from spamnb.server.models import Models
from spamnb.server.protocol import RequestReader
from tests.integration.manual import HAM, SPAM
from tests.letters import mbox
from tests.written import written


def contrary(models, folder, count):
    """A user who labels this many of each class the other way round from the site."""
    user = models.open(folder)
    for label, opposite in (("spam", "ham"), ("ham", "spam")):
        user.partial_fit(written(label)[:count], [opposite] * count)
    return user


@pytest.fixture
def models(model):
    with SpamFilter(model) as site:
        for label in ("spam", "ham"):
            site.partial_fit(written(label)[:60], [label] * 60)
    with closing(Models(str(model), starter=True, budget=0)) as models:
        yield models


def test_a_new_user_gets_the_sites_verdicts_and_no_folder(models, tmp_path):
    assert models.marks(tmp_path / "ann", [SPAM, HAM]) == models.marks(None, [SPAM, HAM])
    assert not (tmp_path / "ann").exists()


def test_a_users_first_correction_counts_for_near_copies_too(models, tmp_path):
    copies = [SPAM, SPAM.replace(b"24 hours", b"48 hours")]
    models.open(tmp_path / "ann").learn(SPAM, "ham")
    assert [mark.label for mark in models.marks(None, copies)] == ["spam", "spam"]
    assert [mark.label for mark in models.marks(tmp_path / "ann", copies)] == ["ham", "ham"]


def test_a_user_s_share_of_the_verdict_grows_without_a_step(models, tmp_path):
    unseen, means = written("spam")[200:240], []
    for count in range(36, 45):
        ann = contrary(models, tmp_path / "ann", count)
        means.append(np.mean([verdict.log_odds for verdict in ann.classify_many(unseen)]))
    site = np.mean([verdict.log_odds for verdict in models.open(None).classify_many(unseen)])
    assert means[-1] < means[0] < site
    assert abs(np.diff(means)).max() < (site - means[-1]) / 8


def test_a_larger_site_keeps_a_larger_share(models, tmp_path):
    ann = contrary(models, tmp_path / "ann", 40)
    unseen = written("spam")[440:]
    before = [verdict.label for verdict in ann.classify_many(unseen)].count("spam")
    for label in ("spam", "ham"):
        models.open(None).partial_fit(written(label)[60:440], [label] * 380)
    assert [verdict.label for verdict in ann.classify_many(unseen)].count("spam") > before


def test_commands_on_a_user_s_model_give_the_daemon_s_verdicts(models, tmp_path, spamnb):
    ann, unseen = tmp_path / "ann", written("spam")[60:70]
    for raw in written("ham")[100:103]:
        service.train(models, ann, RequestReader(9999).feed(tell(raw, "ham")))
    printed = spamnb("explain", "--json", "--model", ann, stdin=mbox(unseen)).stdout
    explained = [json.loads(line) for line in printed.splitlines()]
    marks = models.marks(ann, unseen)
    assert [each["probability"] for each in explained] == [mark.probability for mark in marks]
    for each in explained:
        assert sum(clue["log_odds"] for clue in each["clues"]) == pytest.approx(
            each["log_odds"], abs=1e-4
        )
    assert str(models.open(None).status().model) in spamnb("status", "--model", ann).stdout


def test_the_site_s_opinion_makes_no_ham_of_a_message_past_a_limit(models, tmp_path):
    ann = models.open(tmp_path / "ann")
    for label in ("spam", "ham"):
        ann.partial_fit(written(label)[:50], [label] * 50)
    ann.configure(ham_threshold=0.4)
    crowded = b"X-Note: a\n" * 300 + written("ham")[70]
    assert models.marks(tmp_path / "ann", [crowded])[0].label == "unsure"


@pytest.mark.parametrize("trained", [0, 50, 60])
@pytest.mark.parametrize("whose", [None, "ann"])
def test_the_sites_thresholds_hold_unless_the_user_has_their_own(models, tmp_path, trained, whose):
    for label in ("spam", "ham"):
        models.open(tmp_path / "ann").partial_fit(written(label)[:trained], [label] * trained)
    unseen = written("spam")[60:120]
    spam = [mark for mark in models.marks(tmp_path / "ann", unseen) if mark.is_spam]
    cautious = sorted(mark.probability for mark in spam)[len(spam) // 2] + 1e-9
    models.open(None).configure(spam_threshold=0.6)
    models.open(whose and tmp_path / whose).configure(spam_threshold=cautious)
    marks = models.marks(tmp_path / "ann", unseen)
    assert min(mark.probability for mark in marks if mark.is_spam) >= cautious
    assert any(mark.probability > 0.97 and not mark.is_spam for mark in marks)


def test_a_user_may_choose_the_default_threshold_over_the_sites(models, tmp_path):
    models.open(None).configure(spam_threshold=0.3)
    with SpamFilter(tmp_path / "ann") as ann:
        ann.configure(spam_threshold=0.97)
    marks = models.marks(tmp_path / "ann", written("spam")[60:120])
    assert any(0.3 < mark.probability < 0.97 for mark in marks)
    assert all(mark.is_spam == (mark.probability >= 0.97) for mark in marks)


def test_models_past_the_budget_are_closed_and_open_again(models, tmp_path):
    ann = models.open(tmp_path / "ann")
    ann.learn(SPAM, "ham")
    models.open(tmp_path / "bob")
    with pytest.raises(ModelError, match="closed"):
        ann.classify(SPAM)
    assert models.marks(tmp_path / "ann", [SPAM])[0].label == "ham"


def test_a_message_that_trips_a_bug_fails_alone_and_is_not_quoted(models, monkeypatch):
    marks = models.marks

    def buggy(folder, messages):
        if b"secret" in messages:
            raise KeyError(b"secret")
        return marks(folder, messages)

    monkeypatch.setattr(models, "marks", buggy)
    asked = [RequestReader(9999).feed(request("CHECK", raw)) for raw in (SPAM, b"secret")]
    good, bad = service.score(models, None, asked)
    assert b"Spam: True" in good.reply
    assert bad.reply.startswith(b"SPAMD/1.0 75 ")
    assert "KeyError" in bad.outcome
    assert "secret" not in bad.outcome


@pytest.mark.parametrize("has_model_by_now", [False, True])
def test_forgetting_reaches_what_was_judged_before_the_user_had_a_model(
    models, model, tmp_path, has_model_by_now
):
    ann, site = tmp_path / "ann", models.open(None)
    site.configure(history="all")
    private = b"Subject: Biopsy results\n\nPlease call the clinic.\n"
    site.learn(HAM, "ham")
    models.marks(ann, [private, SPAM])
    if has_model_by_now:
        models.open(ann).learn(private, "ham")
    models.open(ann).forget_many([private, HAM])
    assert len(site.history.search()) == 1
    assert b"Biopsy" not in (model / "history.sqlite").read_bytes()
    assert site.status().ham == 61


def test_a_site_history_that_cannot_be_read_does_not_stop_forgetting(
    models, model, tmp_path, caplog
):
    (model / "history.sqlite").write_bytes(b"not a database" * 100)
    models.open(tmp_path / "ann").learn(HAM, "ham")
    assert models.open(tmp_path / "ann").forget(HAM)
    assert "the site's history may still hold" in caplog.text
