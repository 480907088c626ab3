import json

import numpy as np
import pytest

from spamnb import BernoulliNB, CategoricalNB, ModelError, MultinomialNB


@pytest.fixture
def saved(tmp_path):
    path = tmp_path / "saved.npz"
    MultinomialNB(0.5).fit([[3, 0], [1, 2]], ["spam", "ham"]).save(path)
    return path


def write_by_hand(path, version=1, counts=((1.0, 3.0), (2.0, 0.0))):
    state = {
        "params": {"alpha": 1.0, "fit_prior": True, "class_prior": None},
        "classes": {"$objects": ["ham", "spam"]},
        "class_count": {"$array": "a"},
        "features": 2,
        "names": None,
        "counts": {"$array": "b"},
    }
    header = json.dumps({"format": version, "kind": "MultinomialNB", "state": state}).encode()
    np.savez(path, header=np.frombuffer(header, np.uint8), a=np.ones(2), b=np.array(counts))


def test_a_file_of_the_first_format_opens(saved):
    write_by_hand(saved)
    assert MultinomialNB.load(saved).predict_proba([[1, 0]])[0] == pytest.approx([1 / 3, 2 / 3])


def test_a_file_of_a_newer_format_names_the_remedy(saved):
    write_by_hand(saved, version=99)
    with pytest.raises(ModelError, match="upgrade"):
        MultinomialNB.load(saved)


def test_a_pickled_array_is_never_opened(saved):
    write_by_hand(saved, counts=np.ones((2, 2), object))
    with pytest.raises(ModelError, match="damaged"):
        MultinomialNB.load(saved)


def test_the_file_keeps_the_parameters_and_is_private(saved):
    assert MultinomialNB.load(saved).alpha == 0.5
    assert saved.stat().st_mode & 0o777 == 0o600
    assert list(saved.parent.iterdir()) == [saved]


def test_damage_at_any_byte_is_reported_or_harmless(saved):
    whole = saved.read_bytes()
    for place in range(len(whole)):
        saved.write_bytes(whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :])
        try:
            assert MultinomialNB.load(saved).feature_count_.tolist() == [[1, 2], [3, 0]]
        except ModelError as error:
            assert saved.name in str(error)  # noqa: PT017


def test_the_wrong_kind_and_a_missing_file_are_named(saved):
    with pytest.raises(ModelError, match="holds a MultinomialNB, not a BernoulliNB"):
        BernoulliNB.load(saved)
    with pytest.raises(ModelError, match="No such file"):
        BernoulliNB.load(saved.with_name("absent"))


@pytest.mark.parametrize("category", [b"bytes", ("a", "tuple")])
def test_a_model_that_cannot_be_saved_leaves_the_old_file(saved, category):
    before = saved.read_bytes()
    with pytest.raises(ModelError, match="neither text nor a number"):
        CategoricalNB().fit({"x": [category, "text"]}, [0, 1]).save(saved)
    assert saved.read_bytes() == before
