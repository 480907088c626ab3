import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from spamnb import BernoulliNB, ComplementNB, InputError, MultinomialNB, Vectorizer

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
