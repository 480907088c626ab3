import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import naive_bayes as peer
from sklearn.feature_extraction.text import CountVectorizer

from spamnb import InputError, MixedNB

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(2, size=60)
TABLE = pd.DataFrame(
    {
        "row": np.arange(60),
        "grade": RANDOM.integers(3, size=60),
        "height": RANDOM.normal(170 + 5 * Y, 8),
        "note": [" ".join(RANDOM.choice(["red", "tall", "old", "shy", "kind"], 5)) for _ in Y],
    }
)


def test_it_is_the_product_of_scikit_learns_three_models():
    inputs = {
        peer.CategoricalNB: TABLE[["grade"]],
        peer.GaussianNB: TABLE[["height"]],
        peer.MultinomialNB: CountVectorizer().fit_transform(TABLE["note"]),
    }
    joint = sum(kind().fit(X, Y).predict_joint_log_proba(X) for kind, X in inputs.items())
    model = MixedNB().fit(TABLE, Y)
    assert list(model.kinds_.values()) == ["identifier", "categorical", "gaussian", "text"]
    expected = joint - 2 * np.log(np.bincount(Y) / 60)
    assert model.predict_joint_log_proba(TABLE.iloc[:, ::-1]) == pytest.approx(expected, abs=1e-9)


def test_each_kind_of_column_survives_saving_and_goes_on_learning(tmp_path):
    table = TABLE.assign(weight=TABLE["height"] / 2, void=None)
    model = MixedNB({"grade": "categorical"}, bins={"weight": [80, 90]})
    expected = model.fit(table, Y).predict_proba(table)
    model.fit(table[:30], Y[:30]).save(tmp_path / "saved")
    loaded = MixedNB.load(tmp_path / "saved").partial_fit(table[30:], Y[30:])
    assert loaded.predict_proba(table) == pytest.approx(expected)


def test_a_bin_holds_its_upper_edge_and_empty_bins_are_smoothed():
    model = MixedNB(bins={"age": [12, 30, 50]}).fit({"age": [12, 12.5, 30, None]}, [0] * 4)
    expected = {"<= 12": 2 / 7, "(12, 30]": 3 / 7, "(30, 50]": 1 / 7, "> 50": 1 / 7}
    assert model.conditionals("age")[0] == pytest.approx(expected)


def test_quantiles_of_a_whole_fit_are_saved_and_kept(tmp_path):
    MixedNB(bins={0: 2}, alpha=0).fit(np.arange(1, 21)[:, None], [0] * 20).save(tmp_path / "saved")
    model = MixedNB.load(tmp_path / "saved").partial_fit([[100]] * 5, [0] * 5)
    assert model.conditionals(0)[0] == pytest.approx({"<= 10": 0.4, "> 10": 0.6})


def test_a_row_of_missing_or_unseen_values_gets_the_prior():
    rows = [{"grade": 9, "height": None, "note": "unheard of"}, {"note": None}]
    expected = np.tile(np.bincount(Y) / 60, (2, 1))
    assert MixedNB().fit(TABLE, Y).predict_proba(rows) == pytest.approx(expected)


def test_a_column_gets_its_kind_when_its_first_values_come():
    model = MixedNB().partial_fit({"x": [None, None]}, ["a", "b"])
    assert model.kinds_ == {"x": "empty"}
    model.partial_fit({"x": ["up", "down"]}, ["b", "c"])
    assert model.conditionals("x")["b"] == pytest.approx({"up": 2 / 3, "down": 1 / 3})


def test_a_column_of_large_numbers_does_not_drown_one_of_small_numbers():
    table = {"seconds": RANDOM.normal(2e9, 1e8, 60), "share": Y + RANDOM.normal(0, 0.01, 60)}
    assert MixedNB().fit(table, Y).score(table, Y) == 1


def test_a_bad_value_is_named_and_nothing_of_its_batch_is_learnt():
    model = MixedNB().fit(TABLE, Y)
    before = model.predict_proba(TABLE)
    with pytest.raises(InputError, match="column 'height': 'tall' is not a number"):
        model.partial_fit([[0, 1, "tall", "red"]], [2])
    assert (model.predict_proba(TABLE) == before).all()


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"kinds": {"hight": "gaussian"}}, "no column 'hight'"),
        ({"kinds": {"height": "normal"}}, "the kinds are"),
        ({"kinds": {"height": "text"}, "bins": {"height": 3}}, "cannot be text"),
        ({"bins": {"height": [3, 2]}}, "rising"),
        ({"bins": {"height": 10**9}}, "from 2 to 1000"),
        ({"bins": 3}, "must be dicts"),
    ],
)
def test_bad_parameters_are_named(params, message):
    with pytest.raises(InputError, match=message):
        MixedNB(**params).fit(TABLE, Y)


def test_long_text_is_read_in_portions_with_the_same_result(monkeypatch):
    table, y = {"note": ["red sky", "blue sea", "red rose", "calm sea", "sky"]}, [0, 1, 0, 1, 1]
    whole = MixedNB({"note": "text"}).fit(table, y).predict_proba(table)
    monkeypatch.setattr("spamnb.tables.column_models.TEXT_PER_BATCH", 20)
    assert MixedNB({"note": "text"}).fit(table, y).predict_proba(table) == pytest.approx(whole)


def test_a_data_frame_may_not_leave_a_column_out_though_a_dictionary_may():
    model, fewer = MixedNB().fit(TABLE[["grade", "height"]], Y), TABLE[["grade"]]
    with pytest.raises(InputError, match="no column 'height'"):
        model.predict(fewer)
    unknown = model.predict_proba(fewer.assign(height=np.nan))
    assert model.predict_proba(fewer.to_dict("list")) == pytest.approx(unknown)


@pytest.mark.parametrize("container", [list, pd.DataFrame])
@pytest.mark.parametrize("call", [MixedNB.predict, lambda model, X: model.partial_fit(X, [0, 1])])
def test_a_key_that_one_row_misspells_is_an_error_that_names_the_column(call, container):
    model = MixedNB().fit(TABLE[["grade", "height"]], Y)
    rows = container([{"grade": 1, "height": 160}, {"grade": 1, "hieght": 190}])
    with pytest.raises(InputError, match="no column 'hieght': did you mean 'height'"):
        call(model, rows)


def test_a_key_that_one_row_misspells_is_not_learnt_as_a_column():
    rows = TABLE.to_dict("records")
    rows[7]["hieght"] = rows[7].pop("height")
    with pytest.raises(InputError, match="row 8 has 'hieght' where most have 'height'"):
        MixedNB().fit(rows, Y)


def test_an_unknown_key_in_place_of_a_known_one_is_named():
    model = MixedNB().fit(TABLE[["grade", "height"]], Y)
    with pytest.warns(UserWarning, match=r"not used: \['cm'\]"):
        model.predict([{"grade": 1, "height": 160}, {"grade": 1, "cm": 190}])


def test_a_later_frame_may_not_bring_a_column_that_would_go_unlearnt():
    with pytest.raises(InputError, match="'note' was not in the first batch"):
        MixedNB().fit(TABLE[["grade"]], Y).partial_fit(TABLE[["grade", "note"]], Y)


def test_a_polars_frame_is_read_like_a_pandas_one():
    frame = pl.DataFrame(TABLE.to_dict("list"))
    expected = MixedNB().fit(TABLE, Y).predict_proba(TABLE)
    assert MixedNB().fit(frame, Y).predict_proba(frame) == pytest.approx(expected)
