import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline

from spamnb import (
    BernoulliNB,
    ComplementNB,
    HashingVectorizer,
    InputError,
    Mixture,
    MixtureNB,
    MultinomialNB,
    Vectorizer,
    WeightedNB,
)
from spamnb.bayes.validation import as_numbers

TEXTS = [
    "Win cash, win now!",
    "lunch now?",
    "",
    "cash prize: win cash now",
    "Lunch",
    "at noon, lunch",
]
LABELS = ["spam", "ham", "ham", "spam", "ham", "ham"]


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("lengths", [(1, 1), (1, 2), (2, 4), (7, 8)])
def test_it_counts_as_scikit_learn_does(lengths, binary):
    texts = [*TEXTS, "one two three four five six seven"]
    ours, theirs = (
        kind(ngram_range=lengths, binary=binary) for kind in (Vectorizer, CountVectorizer)
    )
    ours.fit(iter(texts))
    theirs.fit(texts)
    assert ours.vocabulary_.keys() == theirs.vocabulary_.keys()
    order = [theirs.vocabulary_[term] for term in ours.get_feature_names_out()]
    texts += ["win unknown cash now", "unknown"]
    assert (ours.transform(texts) != theirs.transform(texts)[:, order]).nnz == 0


@pytest.mark.parametrize("estimator", [MultinomialNB, BernoulliNB, ComplementNB])
def test_a_stream_of_batches_ends_like_one_fit(estimator):
    vectorizer, model = Vectorizer(), estimator()
    for text, label in zip(TEXTS, LABELS, strict=True):
        model.partial_fit(vectorizer.partial_fit_transform([text]), [label])
    expected = make_pipeline(Vectorizer(), estimator()).fit(TEXTS, LABELS).predict_proba(TEXTS)
    assert model.predict_proba(vectorizer.transform(TEXTS)) == pytest.approx(expected)


@pytest.mark.parametrize("estimator", [MultinomialNB, BernoulliNB, ComplementNB])
@pytest.mark.parametrize(
    ("limit", "terms"),
    [({"min_count": 2}, ["win", "cash", "now", "lunch"]), ({"max_features": 2}, ["win", "cash"])],
)
def test_pruning_leaves_the_model_that_the_smaller_vocabulary_would_give(estimator, limit, terms):
    vectorizer = Vectorizer()
    model = estimator().fit(vectorizer.fit_transform(TEXTS), LABELS)
    model.predict(vectorizer.transform(TEXTS))
    vectorizer.prune(model, **limit)
    assert list(vectorizer.vocabulary_) == terms
    vectors = CountVectorizer(vocabulary=terms).transform(TEXTS)
    expected = estimator().fit(vectors, LABELS).predict_proba(vectors)
    assert model.predict_proba(vectorizer.transform(TEXTS)) == pytest.approx(expected)


def test_pruning_copes_with_a_vocabulary_that_is_ahead_of_its_model():
    vectorizer = Vectorizer()
    model = MultinomialNB().fit(vectorizer.fit_transform(["a a b"]), [0])
    assert vectorizer.partial_fit(["c c"]).prune(model, min_count=2).tolist() == [0, 2]
    assert model.feature_count_.tolist() == [[2, 0]]


def test_a_prune_that_is_refused_changes_nothing():
    vectorizer = Vectorizer()
    model = MultinomialNB().fit(vectorizer.fit_transform(TEXTS), LABELS)
    with pytest.raises(InputError, match="has 50 features"):
        vectorizer.prune(model, MultinomialNB().fit(np.ones((1, 50)), [0]), min_count=2)
    with pytest.raises(InputError, match="lower min_count"):
        vectorizer.prune(model, min_count=99)
    assert model.n_features_in_ == len(vectorizer.vocabulary_) == 7


def test_a_loaded_vectorizer_has_the_same_terms_and_counts(tmp_path):
    Vectorizer(ngram_range=(1, 2)).fit(["免费 免费"]).save(tmp_path / "saved")
    loaded = Vectorizer.load(tmp_path / "saved").partial_fit(["new 免费"])
    assert loaded.vocabulary_ == {"免费": 0, "免费 免费": 1, "new": 2, "new 免费": 3}
    assert loaded.term_counts_.tolist() == [3, 1, 1, 1]
    assert loaded.ngram_range == (1, 2)


def test_it_works_in_a_grid_search_over_a_pipeline():
    pipeline = make_pipeline(Vectorizer(), TfidfTransformer(), ComplementNB())
    grid = {"vectorizer__ngram_range": [(1, 1), (1, 2)], "complementnb__alpha": [0.1, 1]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(pd.Series(TEXTS), LABELS)
    assert search.predict(["win cash", "lunch"]).tolist() == ["spam", "ham"]


@pytest.mark.parametrize(
    "texts", ["one text", ["fine", None], [b"bytes"], pd.DataFrame({"a": ["b"]})]
)
def test_anything_but_a_list_of_texts_is_refused(texts):
    vectorizer = Vectorizer().fit(["old"])
    with pytest.raises(InputError, match="text"):
        vectorizer.partial_fit(texts)
    assert vectorizer.vocabulary_ == {"old": 0}


OTHER_TERMS = "terms are not those that this model learnt"


@pytest.mark.parametrize(
    "estimator", [MultinomialNB, BernoulliNB, ComplementNB, WeightedNB, Mixture, MixtureNB]
)
@pytest.mark.parametrize("others", [["more words", *TEXTS], TEXTS[::-1]], ids=["wider", "as wide"])
def test_the_matrix_of_another_vectorizer_is_refused(estimator, others, tmp_path):
    train, _, labels, _ = train_test_split(Vectorizer().fit_transform(TEXTS), LABELS, shuffle=False)
    model = estimator().fit(train, labels)
    model.save(tmp_path / "saved")
    foreign = Vectorizer().fit(others).transform(TEXTS)
    for each in model, estimator.load(tmp_path / "saved"):
        for matrix in foreign, foreign[1:], foreign[[0, 1], :], pickle.loads(pickle.dumps(foreign)):
            with pytest.raises(InputError, match=f"{OTHER_TERMS}|MixtureNB is expecting 7"):
                each.predict(matrix)


def test_another_vectorizer_can_neither_train_nor_prune_a_model():
    model = MultinomialNB().fit(Vectorizer().fit_transform(TEXTS), LABELS)
    other, counts = Vectorizer().fit(TEXTS[::-1]), model.feature_count_.tolist()
    with pytest.raises(InputError, match=OTHER_TERMS):
        model.partial_fit(other.transform(TEXTS), LABELS)
    with pytest.raises(InputError, match=OTHER_TERMS):
        other.prune(model, min_count=2)
    assert model.feature_count_.tolist() == counts


@pytest.mark.parametrize("together", [True, False])
def test_a_model_and_a_vocabulary_from_either_side_of_a_prune_do_not_mix(together):
    vectorizer = Vectorizer()
    before = vectorizer.fit_transform(["rare", *TEXTS])
    model = MultinomialNB().fit(before[1:], LABELS)
    vectorizer.prune(*[model] * together, min_count=2)
    after = vectorizer.partial_fit_transform(["one two three four five six"])
    with pytest.raises(InputError, match=OTHER_TERMS):
        model.predict(before if together else after)


def test_a_vocabulary_that_grew_or_was_made_again_still_fits_its_model(tmp_path):
    vectorizer = Vectorizer()
    model = MultinomialNB().fit(vectorizer.fit_transform(TEXTS), LABELS)
    expected = model.predict_proba(vectorizer.transform(TEXTS))
    vectorizer.partial_fit(["new words"]).save(tmp_path / "saved")
    for each in vectorizer, Vectorizer.load(tmp_path / "saved"), Vectorizer().fit([*TEXTS, "more"]):
        assert model.predict_proba(each.transform(TEXTS)) == pytest.approx(expected)


def test_a_choice_of_columns_claims_no_vocabulary():
    vectors = Vectorizer().fit_transform(TEXTS)
    others = Vectorizer().fit_transform(TEXTS[::-1])
    assert len(MultinomialNB().fit(vectors[:, ::-1], LABELS).predict(others[:, ::-1])) == 6


@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_a_pipeline_may_set_its_output(output):
    plain = make_pipeline(Vectorizer(), MultinomialNB())
    chosen = clone(clone(plain).set_output(transform=output)).fit(TEXTS, LABELS)
    expected = plain.fit(TEXTS, LABELS).predict_proba(TEXTS)
    assert chosen.predict_proba(TEXTS) == pytest.approx(expected)
    if output != "default":
        frame = chosen[0].transform(["win win"])
        assert type(frame).__module__.startswith(output)
        assert (frame["win"][0], frame["cash"][0]) == (2, 0)


def test_a_pipeline_of_hashed_columns_may_set_only_the_default_output():
    pipeline = make_pipeline(HashingVectorizer(), WeightedNB()).set_output(transform="default")
    with pytest.raises(InputError, match="use a Vectorizer"):
        pipeline.set_output(transform="pandas")


def test_a_pandas_output_keeps_the_index_and_stays_sparse_in_a_model():
    frame = (
        Vectorizer().set_output(transform="pandas").fit_transform(pd.Series(TEXTS, list("abcdef")))
    )
    assert list(frame.index) == list("abcdef")
    assert as_numbers(frame).nnz == 13
