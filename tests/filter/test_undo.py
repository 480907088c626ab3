import io
import threading

import pytest

from spamnb import InputError, SpamFilter
from spamnb.filter import Origin
from spamnb.filter.transfer import export_model, import_model
from spamnb.sync.corrections import undo
from spamnb.sync.state.messages import Delivery
from tests.letters import letter, letters
from tests.models import LABELS, MAIL, assert_sound, records, train
from tests.sync.homes import label, later

NEW = letters("ham", 5, 500)


def stored(location):
    """All of each message but its weight."""
    return [each._replace(weight=0, low_margin=False, rivals=b"") for each in records(location)]


def run(spam_filter, messages, label):
    with spam_filter.undo.recording("train") as recording:
        spam_filter.partial_fit(messages, [label] * len(messages))
    return recording.number


def test_a_wrong_training_is_taken_back_whole(location):
    with SpamFilter(location) as spam_filter:
        spam_filter.learn_from(Origin.FOLDER, MAIL, LABELS)
        spam_filter.learn_stand_ins({Delivery.of(NEW[0]).identity: letter("A reply")}, "ham")
        before, probes = stored(location), letters("ham", 10, 700)
        usual = max(verdict.log_odds for verdict in spam_filter.classify_many(probes))
        run(spam_filter, MAIL[:20] + NEW, "spam")
        assert max(verdict.log_odds for verdict in spam_filter.classify_many(probes)) > usual + 2
        assert [each.counts for each in spam_filter.undo.runs()] == [{"label": 25}]

        assert undo(spam_filter).labels == 25
        assert stored(location) == before
        assert max(verdict.log_odds for verdict in spam_filter.classify_many(probes)) < usual + 1
        assert_sound(spam_filter)
        with pytest.raises(InputError, match="nothing to undo"):
            undo(spam_filter)


def test_runs_are_undone_in_any_order_and_later_labels_stay(location):
    train(location)
    with SpamFilter(location) as spam_filter:
        before = stored(location)
        first, second = run(spam_filter, NEW, "spam"), run(spam_filter, NEW[:2], "ham")
        assert run(spam_filter, NEW[:2], "ham") is None
        assert undo(spam_filter, first).labels == 3
        assert [label(spam_filter, raw) for raw in NEW[1:3]] == ["ham!", None]
        assert undo(spam_filter).run.number == second
        assert stored(location) == before
        assert run(spam_filter, NEW, "ham") > second


def test_forget_stays_final(location):
    train(location)
    with SpamFilter(location) as spam_filter:
        run(spam_filter, MAIL[:2], "spam")
        spam_filter.forget(MAIL[0])
        assert undo(spam_filter).run.counts == {"label": 1}
        assert [label(spam_filter, raw) for raw in MAIL[:2]] == [None, "ham!"]


def test_an_import_is_taken_back_with_its_rules_settings_and_metadata(location, tmp_path):
    with SpamFilter(tmp_path / "source", learner="multinomial") as source:
        source.partial_fit(MAIL, LABELS)
        source.rules.block("a.example")
        source.configure(spam_threshold=0.5)
        source.storage.write_metadata({"note": b"x"}, {})
    export_model(tmp_path / "source", exported := io.BytesIO())
    done = import_model(location, io.BytesIO(exported.getvalue()))
    with SpamFilter(location) as spam_filter:
        spam_filter.rules.allow("b.example")
        assert undo(spam_filter, done.run).labels == 40
        settings = spam_filter.status().settings
        assert (settings.learner, settings.spam_threshold) == ("weighted", 0.97)
        assert [rule.pattern for rule in spam_filter.rules.list()] == ["b.example"]
        assert (stored(location), spam_filter.storage.read_metadata("note")) == ([], [None])


def test_a_run_has_only_its_own_threads_changes():
    with SpamFilter() as spam_filter:
        spam_filter.rules.allow("a.example")
        with spam_filter.undo.recording("block"), SpamFilter() as other:
            spam_filter.rules.block("a.example")
            other.learn(MAIL[1], "ham")
            (thread := threading.Thread(target=spam_filter.learn, args=(MAIL[0], "ham"))).start()
            thread.join()
        assert undo(spam_filter).run.counts == {"rule": 1}
        assert spam_filter.rules.list() == [("allow", "a.example")]


def test_old_runs_expire(monkeypatch):
    with SpamFilter() as spam_filter:
        old = run(spam_filter, NEW, "ham")
        later(monkeypatch, 31)
        assert spam_filter.undo.runs() == []
        run(spam_filter, MAIL[:1], "ham")
        assert spam_filter.undo.journal.edits(old, "label") == []


def test_training_goes_on_if_the_journal_cannot_be_written(model, caplog):
    train(model)
    (model / "undo.sqlite").mkdir()
    with SpamFilter(model) as spam_filter:
        assert run(spam_filter, NEW, "ham") is None
        assert label(spam_filter, NEW[0]) == "ham!"
    assert "not be possible to undo" in caplog.text


@pytest.mark.parametrize("is_undone", [False, True])
def test_forget_erases_the_name_of_the_file_that_was_trained(model, is_undone):
    with SpamFilter(model) as spam_filter:
        with spam_filter.undo.recording("train --ham Your diagnosis.eml --ham b.eml"):
            spam_filter.partial_fit(MAIL[:2], ["ham", "ham"])
        if is_undone:
            undo(spam_filter)
        spam_filter.forget(MAIL[0])
        assert [run.description for run in spam_filter.undo.runs()] == ["train ..."][is_undone:]
    assert not any(b"diagnosis" in file.read_bytes() for file in model.iterdir())
