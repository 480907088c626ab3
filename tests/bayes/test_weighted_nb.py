import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from spamnb import HashingVectorizer, InputError, MultinomialNB, Vectorizer, WeightedNB
from spamnb.text.documents import TextExcerpt, features_of_texts
from tests.engine.test_text_classifier import LABELS, NEW_LABELS, NEW_TEXTS, TEXTS

X, NEW_X = (HashingVectorizer().transform(each) for each in (TEXTS, NEW_TEXTS))


@pytest.mark.parametrize("preset", ["text", "mail"])
def test_it_passes_the_checks_of_scikit_learn(preset):
    reason = "a repeated row is no longer a surprise, so it does not count twice"
    unmet = {f"check_sample_weight_equivalence_on_{x}_data": reason for x in ("dense", "sparse")}
    checks = check_estimator(WeightedNB(preset=preset), expected_failed_checks=unmet)
    assert [check["status"] for check in checks].count("passed") > 50


def test_it_is_as_accurate_as_plain_counts_with_truer_probabilities():
    weighted = make_pipeline(HashingVectorizer(), WeightedNB()).fit(TEXTS, LABELS)
    plain = MultinomialNB().fit(X, LABELS)
    assert weighted.score(NEW_TEXTS, NEW_LABELS) > plain.score(NEW_X, NEW_LABELS) - 0.02
    loss = log_loss(NEW_LABELS, weighted.predict_proba(NEW_TEXTS))
    assert loss < 0.9 * log_loss(NEW_LABELS, plain.predict_proba(NEW_X))


def test_classes_and_words_may_arrive_in_later_batches(tmp_path):
    vectorizer, model = Vectorizer(), WeightedNB()
    for texts, labels in [(["red rose", "blue sea"], "bc"), (["green leaf", "red rose"], "ab")]:
        model.partial_fit(vectorizer.partial_fit_transform(texts), list(labels))
    model.save(tmp_path / "model")
    rows = vectorizer.transform(["leaf", "rose", "sea"])
    assert model.predict(rows).tolist() == ["a", "b", "c"]
    loaded = WeightedNB.load(tmp_path / "model")
    assert np.array_equal(loaded.predict_proba(rows), model.predict_proba(rows))


def test_a_row_of_no_weight_is_left_out():
    weights = [label != "topic 0" for label in LABELS]
    assert "topic 0" not in WeightedNB().fit(X, LABELS, weights).predict(NEW_X)


def test_the_vectorizer_gives_the_features_of_the_stored_models():
    text = {"text": "Nice post 👍", "author": "user1234"}
    row = HashingVectorizer(n_features=2**24).transform([text])
    assert row.indices.tolist() == features_of_texts([TextExcerpt.of(text)]).columns.tolist()
    assert HashingVectorizer(n_features=2).transform([text]).toarray().tolist() == [[1, 1]]
    assert HashingVectorizer().transform([]).shape == (0, 2**21)
    with pytest.raises(InputError, match="power of two"):
        HashingVectorizer(n_features=1000).transform(["a"])


@pytest.mark.parametrize("other", [{"n_features": 2**12}, {"words_only": True}])
def test_the_columns_of_another_hashing_vectorizer_are_refused(other):
    model = WeightedNB().fit(HashingVectorizer(n_features=2**10).transform(TEXTS[:40]), LABELS[:40])
    with pytest.raises(InputError, match="use the Vectorizer that it was trained with"):
        model.predict(HashingVectorizer(**{"n_features": 2**10, **other}).transform(NEW_TEXTS))


def test_one_heavy_row_does_not_silence_the_others():
    weights = [1e6] + [1] * (len(LABELS) - 1)
    plain, weighted = (WeightedNB().fit(X, LABELS, each) for each in (None, weights))
    assert weighted.score(NEW_X, NEW_LABELS) > plain.score(NEW_X, NEW_LABELS) - 0.05


def test_a_heavier_class_is_predicted_more():
    weights = [5 if label == "topic 0" else 1 for label in LABELS]
    plain, weighted = (WeightedNB().fit(X, LABELS, each).predict(NEW_X) for each in (None, weights))
    assert (weighted == "topic 0").sum() > 1.2 * (plain == "topic 0").sum()


def test_a_first_batch_of_one_class_is_not_dropped_in_silence(caplog):
    WeightedNB().partial_fit(X[:30], LABELS[:30])
    assert not caplog.text
    WeightedNB().partial_fit(X[:30], ["ham"] * 30, classes=["ham", "spam"])
    assert "mix the classes" in caplog.text
