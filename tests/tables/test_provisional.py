"""`partial_fit` gives the model that `fit` does, however the rows are batched."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

from spamnb import InputError, MixedNB
from spamnb.tables import provisional

RANDOM = np.random.default_rng(0)
Y = RANDOM.integers(3, size=150).tolist()
WORDS = "red tall old shy kind calm loud thin".split()
COLUMNS = {
    "text": ["Thanks!", *(" ".join(RANDOM.choice(WORDS[y : y + 5], 4)) for y in Y[1:])],
    "grade": [int(RANDOM.integers(3) + y) for y in Y],
    "amount": [0] * 40 + [float(RANDOM.normal(y)) for y in Y[40:]],
    "town": [f"town{row % 30}" for row in range(150)],
    "row": list(range(150)),
    "weight": [float(row + RANDOM.random()) for row in range(150)],
}
ROWS = [{name: values[row] for name, values in COLUMNS.items()} for row in range(150)]
for row in ROWS[::7]:
    del row["grade"]
KINDS = {
    "text": "text",
    "grade": "categorical",
    "amount": "gaussian",
    "town": "categorical",
    "row": "identifier",
    "weight": "binned",
}


@pytest.mark.parametrize("size", [1, 7, 50])
@pytest.mark.parametrize(
    "weights", [np.ones(150), RANDOM.integers(3, size=150)], ids=["even", "uneven"]
)
def test_batches_end_like_one_fit_even_across_saving(size, weights, tmp_path):
    model = MixedNB(bins={"weight": 4})
    for start in range(0, 150, size):
        part = slice(start, start + size)
        model.partial_fit(ROWS[part], Y[part], sample_weight=weights[part])
        if start % 25 < 2:
            model.save(tmp_path / "saved")
            model = MixedNB.load(tmp_path / "saved")
    whole = MixedNB(bins={"weight": 4}).fit(ROWS, Y, weights)
    assert model.kinds_ == whole.kinds_ == KINDS
    assert set(model.categories_["town"]) == set(whole.categories_["town"])
    assert model.predict_proba(ROWS) == pytest.approx(whole.predict_proba(ROWS))


def test_a_fit_of_a_few_rows_fixes_no_kind():
    model = MixedNB(bins={"weight": 4}).fit(ROWS[:2], Y[:2]).partial_fit(ROWS[2:], Y[2:])
    assert model.kinds_ == KINDS


def test_a_change_of_kind_that_is_refused_changes_nothing():
    model = MixedNB().partial_fit({"x": ["1O", "1O"]}, [0, 1])
    with pytest.raises(InputError, match="'1O' is not a number"):
        model.partial_fit({"x": np.arange(30) / 7}, [2] * 30)
    assert (model.categories_, model.classes_.tolist()) == ({"x": ["1O"]}, [0, 1])


def saved_text(model, path):
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        return archive.read("header.npy").decode("latin-1")


def test_cells_are_not_kept_after_a_whole_fit_or_past_the_limit(tmp_path, monkeypatch):
    table, path = {"text": COLUMNS["text"]}, tmp_path / "saved"
    assert table["text"][1] in saved_text(MixedNB().partial_fit(table, Y), path)
    assert table["text"][1] not in saved_text(MixedNB().fit(table, Y), path)
    monkeypatch.setitem(provisional.MAX_TALLIED, "text", 50)
    model = MixedNB()
    for row, label in zip(table["text"], Y, strict=True):
        model.partial_fit([{"text": row}], [label])
    assert table["text"][1] not in saved_text(model, path)
    assert model.predict_proba(table) == pytest.approx(MixedNB().fit(table, Y).predict_proba(table))


def test_a_column_that_format_1_saved_as_empty_can_still_get_a_kind():
    state = MixedNB().fit({"x": [None, None]}, [0, 1]).to_state()
    del state["vocabulary"], state["columns"][0]["tally"]
    model = MixedNB.from_state(state).partial_fit({"x": ["up", "down"]}, [0, 1])
    assert model.predict({"x": ["down"]}).tolist() == [1]


def test_a_model_of_the_first_release_goes_on_learning():
    model = MixedNB.load(Path(__file__).parents[1] / "fixtures/estimators/0.1.0/MixedNB.npz")
    model.partial_fit([{"sky": "fog", "wind": 2.0, "hour": 3, "note": "thick fog"}], ["maybe"])
    assert "fog" in model.categories_["sky"]
    assert model.class_count_.tolist() == [1, 3, 3]
