import enum
import io
import math
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from spamnb import InputError, LimitError, ModelError, SpamFilter, TextClassifier
from spamnb.bayes.rows import split
from spamnb.engine import text_training
from spamnb.filter.transfer import export_model, import_model
from spamnb.store.index import weights_of
from spamnb.store.settings import MAX_CLASSES
from tests.models import snapshot_of


def topics(count, classes=6, seed=0, share=0.25):
    """Texts that draw this share of their words from their class's, which overlap the next's."""
    chance = random.Random(seed)
    labels = [chance.randrange(classes) for _ in range(count)]

    def word(label):
        own = chance.random() < share
        return f"t{10 * label + chance.randrange(16)}x" if own else f"c{chance.randrange(300)}x"

    texts = [" ".join(word(label) for _ in range(14)) for label in labels]
    return texts, [f"topic {label}" for label in labels]


TEXTS, LABELS = topics(600)
NEW_TEXTS, NEW_LABELS = topics(600, seed=1)


def accuracy(model):
    predicted = [each.label for each in model.classify_many(NEW_TEXTS)]
    return np.mean(np.array(predicted) == NEW_LABELS)


def assert_sound(model):
    """The counts are the weighted sum of the ledger's texts."""
    model.status()
    with model._model.reading() as state:
        ledger, learner = model._model.ledger, state.settings.algorithm
        entries = ledger.entries()
        entries = entries[entries["has_excerpt"]]
        excerpts = ledger.excerpts(entries["identity"].tolist())
        rows = state.locate(model._model.content.features(excerpts, state.settings))
        expected = np.zeros_like(state.table.counts)
        amounts = learner.amounts(weights_of(entries), state.table.classes)
        for columns, amount in zip(split(rows), amounts, strict=True):
            np.add.at(expected, columns, amount)
        assert np.array_equal(expected, state.table.counts)


def test_what_is_learnt_is_there_when_the_model_is_opened_again(location):
    with TextClassifier(location) as model:
        assert set(model.partial_fit(TEXTS, LABELS)) == {"new"}
        before = model.classify_many(NEW_TEXTS)
        assert accuracy(model) > 0.75
    snapshot = snapshot_of(location)
    for _ in "with the snapshot", "from the ledger alone":
        with TextClassifier(location) as model:
            again = model.classify_many(NEW_TEXTS)
            assert [each.label for each in again] == [each.label for each in before]
            assert_sound(model)
        snapshot.unlink()


def test_texts_sorted_by_class_train_as_good_a_model():
    with TextClassifier() as mixed, TextClassifier() as ordered:
        mixed.partial_fit(TEXTS, LABELS)
        for label in sorted(set(LABELS)):
            own = [text for text, its in zip(TEXTS, LABELS, strict=True) if its == label]
            list(ordered.learn_stream((text, label) for text in own))
        assert accuracy(ordered) > accuracy(mixed) - 0.04


def test_one_text_at_a_time_in_memory_is_stored_like_any_other():
    with TextClassifier() as model:
        for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
            model.classify(TEXTS[number - number % 2])
            assert model.learn(text, label, id=number) == "new"
        assert model._trainer._buffer
        assert accuracy(model) > 0.72
        assert model.learn(TEXTS[-1], LABELS[-1], id=599) == "known"
        model.learn("one more", LABELS[0], id="last")
        assert model.forget("last")
        assert model.status().texts == 600
        assert_sound(model)


def test_an_empty_model_abstains_and_a_class_may_appear_at_any_time():
    with TextClassifier() as model:
        assert (model.classify("a").label, model.classify("a").probabilities) == (None, {})
        assert model.explain("a").runner_up is None
        model.partial_fit(TEXTS, LABELS)
        for text in "my parcel is late", "where is my parcel", "the parcel never came":
            model.learn(text, "delivery")
        assert model.classify("is the parcel late").label == "delivery"
        assert_sound(model)


def test_probabilities_are_calibrated_and_a_threshold_abstains():
    with TextClassifier() as model:
        model.partial_fit(TEXTS, LABELS)
        results = model.classify_many(NEW_TEXTS)
        assert abs(np.mean([each.probability for each in results]) - accuracy(model)) < 0.08
        first = results[0]
        assert sum(first.probabilities.values()) == pytest.approx(1)
        assert first.top(2) == list(first.probabilities.items())[:2]
        assert first.top(1) == [(first.label, first.probability)]
        sure = zip(model.classify_many(NEW_TEXTS, 0.9), NEW_LABELS, strict=True)
        right = [each.label == label for each, label in sure if each.label]
        assert 0 < len(right) < 500
        assert np.mean(right) > 0.92


def test_relabelling_and_forgetting_go_by_id(location):
    with TextClassifier(location) as model:
        model.partial_fit(TEXTS[:100], LABELS[:100], ids=range(100))
        assert model.learn("my xylophone broke", "typo", id="t-1") == "new"
        assert model.relabel("t-1", "music") == "relabelled"
        assert model.relabel("t-1", "music") == "known"
        assert model.classify("my xylophone broke").label == model.label_of("t-1") == "music"
        assert "typo" not in model.status().classes
        assert model.forget_many(["t-1", "t-2", "7"]) == [True, False, True]
        assert "music" not in model.classify("my xylophone broke").probabilities
        with pytest.raises(InputError, match="no text was learnt with the id 't-1'"):
            model.relabel("t-1", "music")
        assert_sound(model)


def test_a_forgotten_or_replaced_text_and_its_class_leave_the_files(model):
    def stored():
        return b"".join(path.read_bytes() for path in model.iterdir())

    with TextClassifier(model) as classifier:
        classifier.partial_fit(TEXTS[:50], LABELS[:50])
        classifier.learn("xylophone", "private-class", id=1)
        classifier.learn("harpsichord", LABELS[0], id=2)
        assert all(word in stored() for word in (b"xylophone", b"private-class", b"harpsichord"))
        classifier.forget(1)
        assert classifier.learn("bassoon", LABELS[0], id=2) == "new"
        assert classifier.status().texts == 51
        assert_sound(classifier)
    assert not any(word in stored() for word in (b"xylophone", b"private-class", b"harpsichord"))


def test_forgetting_a_wrong_batch_restores_the_accuracy():
    with TextClassifier() as model:
        model.partial_fit(TEXTS, LABELS)
        before, wrong = accuracy(model), topics(400, seed=2)[0]
        model.partial_fit(wrong, ["topic 0"] * 400)
        assert accuracy(model) < before - 0.1
        model.forget_many(wrong)
        assert accuracy(model) > before - 0.03


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("👍", "👎"),
        ("C++", "C#"),
        ("我要退款", "程序崩溃"),
        ("Subject: refund\n\n", "Subject: crash\n\n"),
        ("Content-Type: image/png\n\nrefund", "Content-Type: image/png\n\ncrash"),
        ({"text": "hi", "author": "user1234"}, {"text": "hi", "author": "user1235"}),
    ],
)
def test_these_are_evidence(one, other):
    with TextClassifier() as model:
        model.partial_fit([one, other], [0, 1])
        assert [each.label for each in model.classify_many([one, other])] == [0, 1]


def test_a_field_matches_whole():
    with TextClassifier() as model:
        model.partial_fit([{"from": "a@one.example"}, {"from": "b@two.example"}], ["x", "y"])
        assert model.explain({"from": "A@ONE.example"}).fields["from: A@ONE.example"] > 0
        assert model.explain({"from": "c@one.example"}).fields == {"from: c@one.example": 0}


def test_an_explanation_adds_up():
    with TextClassifier() as model:
        model.partial_fit([{"text": text, "by": text[:3]} for text in TEXTS], LABELS)
        why = model.explain({"text": "c1x t7x, t8x t7x c2x", "by": "t7x"})
    (label, first), (runner_up, second) = why.prediction.top(2)
    assert (label, why.runner_up, next(iter(why.words))) == ("topic 0", runner_up, "t7x")
    total = why.prior + sum(why.words.values()) + sum(why.fields.values())
    assert total == pytest.approx(why.log_odds) == pytest.approx(math.log(first / second), rel=1e-4)


def test_stored_texts_that_look_mislabelled_come_first():
    with TextClassifier() as model:
        model.partial_fit(*topics(300, share=0.7))
        model.learn("t7x t8x t6x t9x t7x t8x", "topic 4")
        first = model.stored(1)[0]
        assert (first.text, first.label) == ("t7x t8x t6x t9x t7x t8x", "topic 4")
        assert model.relabel(first.id, "topic 0") == "relabelled"


def test_a_model_stays_under_its_size(model):
    with TextClassifier(model) as classifier:
        classifier.configure(max_size=700_000)
        for seed in range(2, 5):
            classifier.partial_fit(*topics(1200, seed=seed))
        status = classifier.status()
        assert status.size <= 700_000
        assert status.texts - status.pruned < 3600
        assert accuracy(classifier) > 0.6
        assert_sound(classifier)


def test_export_and_import_keep_the_predictions(location, tmp_path):
    with TextClassifier(tmp_path / "source") as model:
        model.partial_fit(TEXTS, LABELS, ids=range(600))
        before = model.classify_many(NEW_TEXTS)
    export_model(tmp_path / "source", file := io.BytesIO())
    import_model(location, io.BytesIO(file.getvalue()))
    with TextClassifier(location) as copy:
        assert copy.classify_many(NEW_TEXTS) == before
        assert copy.label_of(5) == LABELS[5]


def test_an_import_into_a_model_with_other_classes_keeps_each_label(tmp_path):
    for name, labels in (("a", ["x", "y"]), ("b", ["z", "x"])):
        with TextClassifier(tmp_path / name) as model:
            model.partial_fit([f"{label} {name}" for label in labels], labels)
    export_model(tmp_path / "a", file := io.BytesIO())
    import_model(tmp_path / "b", io.BytesIO(file.getvalue()))
    with TextClassifier(tmp_path / "b") as model:
        assert sorted((each.text[0], each.label) for each in model.stored()) == [
            (label, label) for label in "xxyz"
        ]
        assert_sound(model)


def test_an_import_adds_the_export_s_fields_to_the_model_s_own(tmp_path):
    for field in ("author", "site"):
        with TextClassifier(tmp_path / field) as model:
            model.learn({"text": "Thanks", field: "x"}, field)
    export_model(tmp_path / "author", file := io.BytesIO())
    import_model(tmp_path / "site", io.BytesIO(file.getvalue()))
    with TextClassifier(tmp_path / "site") as model:
        assert sorted(model.status().fields) == ["author", "site"]


def test_threads_and_processes_share_a_model(location):
    script = (
        "import sys, spamnb\n"
        "with spamnb.TextClassifier(sys.argv[1]) as model:\n"
        "    for n in range(15): model.learn(f'{sys.argv[2]} {n}', f'{sys.argv[2]}{n % 3}')"
    )
    with TextClassifier(location) as model:
        model.learn("first", "first")
        others = [subprocess.Popen([sys.executable, "-c", script, location, x]) for x in "ab"]
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(model.learn, TEXTS[:30], LABELS[:30]))
        assert [process.wait() for process in others] == [0, 0]
        assert model.status().texts == 61
        assert all(each.label[0] == each.text[0] for each in model.stored(99) if each.text[0] < "c")
        assert_sound(model)


def test_a_thousand_classes_work_and_too_many_are_refused_with_nothing_learnt():
    with TextClassifier() as model:
        model.partial_fit([f"item{n}" for n in range(1000)], range(1000))
        assert model.classify("item777").label == 777
        with pytest.raises(LimitError, match=f"{MAX_CLASSES:,}"):
            model.partial_fit([f"more{n}" for n in range(MAX_CLASSES)], range(1000, 3000))
        assert model.status().texts == 1000


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.learn("a", None), "a label is"),
        (lambda model: model.learn("a", float("nan")), "a label is"),
        (lambda model: model.learn("a", "long " * 50), "swapped"),
        (lambda model: model.learn({"body": "word " * 20}, "x"), 'under "text"'),
        (lambda model: model.learn(b"a", "x"), "decode bytes"),
        (lambda model: model.learn({"text": b"a"}, "x"), "decode bytes"),
        (lambda model: model.learn("a", "x", id=1.5), "an id is"),
        (lambda model: [*model.learn_stream([{"text": "a", "label": "x"}])], "each item is"),
        (lambda model: [*model.learn_stream(pd.DataFrame({"id": ["a"]}))], "each item is"),
        (lambda model: model.partial_fit(["a", "b"], ["x"]), "2 texts but 1 labels"),
        (lambda model: model.partial_fit("ab", "xy"), "several texts"),
        (lambda model: model.classify_many(pd.DataFrame({"text": ["a"]})), "not a table"),
        (lambda model: model.classify("a", min_probability=90), "between 0 and 1"),
    ],
)
def test_bad_input_is_refused_by_name(call, cause):
    with TextClassifier() as model, pytest.raises(InputError, match=cause):
        call(model)


def test_a_batch_of_any_length_is_learnt_in_several_transactions(monkeypatch):
    monkeypatch.setattr(text_training, "TRANSACTION_TEXTS", 100)
    with TextClassifier() as model:
        pairs = sorted(zip(TEXTS, LABELS, strict=True), key=lambda pair: pair[1])
        assert len(list(model.learn_stream(pairs))) == 600
        assert accuracy(model) > 0.73


def test_a_model_of_mail_and_one_of_text_are_not_mixed_up(tmp_path):
    with SpamFilter(tmp_path / "mail") as spam_filter, TextClassifier(tmp_path / "text") as model:
        spam_filter.learn("Subject: a\n\nb", "ham")
        model.learn("a", "b")
    with pytest.raises(ModelError, match="is for mail"):
        TextClassifier(tmp_path / "mail")
    with pytest.raises(ModelError, match="is for text"):
        SpamFilter(tmp_path / "text")


class Team(str, enum.Enum):  # noqa: UP042 - unlike a StrEnum's, its str() is "Team.BUGS"
    BUGS = "bugs"


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("1", 1),
        (1, "1"),
        ("1", np.float32(1)),
        ("true", True),
        (False, "False"),
        ("bugs", Team.BUGS),
    ],
)
def test_a_label_of_another_type_names_the_same_class(first, later):
    with TextClassifier() as model:
        model.partial_fit(["apple", "pear"], [first, later])
        model.learn("plum", later)
        assert model.status().classes == {first: 3}


def test_an_id_may_be_a_whole_float_or_an_enum():
    with TextClassifier() as model:
        model.partial_fit(["apple", "pear"], ["a", "b"], [np.float64(7), Team.BUGS])
        assert model.labels_of([7, "bugs"]) == ["a", "b"]


def test_numpy_values_in_a_record_are_like_pythons():
    with TextClassifier() as model:
        model.learn({"tags": np.array(["x", "y"]), "floor": np.float32(3)}, "a")
        assert model.stored()[0].fields == ["floor: 3", "tags: x", "tags: y"]


@pytest.fixture
def comments():
    with TextClassifier() as model:
        records = [{"text": "Nice post", "user_id": user} for user in ("bot7", "ann")]
        model.partial_fit(records, ["spam", "fine"])
        yield model


@pytest.mark.parametrize("name", ["User ID", "userId", "user-id"])
def test_a_field_has_one_name_however_it_is_spelt(comments, name):
    answers = comments.classify_many({"text": "Hi", name: user} for user in ("bot7", "ann"))
    assert [each.label for each in answers] == ["spam", "fine"]
    assert comments.learn({"Text": "Nice post", name: "bot7"}, "fine") == "relabelled"
    assert comments.forget({"text": "Nice post", name: "ann"})


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ({"text": "Hi", "usr_id": "ann"}, "did you mean 'userid'"),
        ({"note": "Nice post"}, 'has no "text"'),
        ({"body": "Nice post", "user_id": "ann"}, 'has no "text"'),
        ({"txet": "Nice post", "user_id": "ann"}, 'has no "text"'),
    ],
)
def test_a_misnamed_text_or_field_is_refused(comments, record, cause):
    for call in comments.classify, comments.explain, lambda one: comments.classify_many([one]):
        with pytest.raises(InputError, match=cause):
            call(record)


def test_a_field_that_is_merely_new_is_accepted(comments):
    assert comments.classify({"user_id": "ann", "plan": "team"}).label == "fine"
    assert comments.classify({"text": "Hi", "user_id": None, "user_ip": "a"}).label


def test_fields_are_remembered_whoever_learnt_them(location):
    with TextClassifier(location) as one, TextClassifier(location) as other:
        one.learn({"text": "a", "Author": "ann"}, "x")
        assert one.status().fields == ["author"]
        other.learn({"text": "b", "plan": "team"}, "y")
        with pytest.raises(LimitError, match="1,000"):
            one.partial_fit([{f"f{n}": 1} for n in range(1000)], ["x"] * 1000)
        assert one.status().fields == ["author", "plan"]


def test_the_field_of_a_text_that_could_be_buffered_is_known_at_once():
    with TextClassifier() as model:
        model.partial_fit(TEXTS, LABELS)
        model.learn({"author": "ann"}, LABELS[0])
        assert model.classify({"author": "ann"}).label


@pytest.mark.parametrize("empty", ["", " \n\x01", "\u3000", {}, {"text": None, "user_id": ""}])
def test_an_empty_text_gets_no_class_and_is_not_learnt(comments, empty):
    assert comments.classify(empty).label is comments.classify_many([empty])[0].label is None
    assert comments.explain(empty).prediction.label is None
    with pytest.raises(InputError, match="labelled 'spam' is empty"):
        comments.learn(empty, "spam", id=1)


def test_a_message_with_no_text_keeps_its_label(comments):
    assert comments.learn("", "spam", text_training.StoredId(5)) == "new"


def test_an_empty_id_is_refused(comments):
    with pytest.raises(InputError, match="an id is empty"):
        comments.learn("a", "spam", id=" ")


def test_a_text_is_the_same_as_a_file_would_give_it(comments):
    comments.learn(" cafe\u0301\xa0noir\n", "fine")
    assert comments.learn("café noir", "fine") == "known"
    assert comments.learn({"text": "café noir", "user_id": ""}, "fine") == "known"


def test_a_program_keeps_its_labels_and_can_match_a_persons(comments, caplog):
    assert [*map(comments.match_label, ["SPAM.", " other "])] == ["spam", "other"]
    comments.learn("zebra", "Spam")
    assert comments.classify("zebra").label == "Spam"
    assert "'Spam' is a new class beside 'spam'" in caplog.text
    assert [*map(comments.match_label, ["spam ", "Spam "])] == ["spam", "Spam"]
