"""Each release's model, as tests/fixtures/make_model.py kept it, opens in this one."""

import shutil
from pathlib import Path

import pytest

from spamnb import SpamFilter, TextClassifier, __version__
from spamnb.filter.transfer import import_model
from tests.models import MAIL, assert_sound

KEPT = Path(__file__).parents[1] / "fixtures/models"
each_release = pytest.mark.parametrize("kept", sorted(KEPT.iterdir()), ids=lambda path: path.name)


def assert_nothing_is_lost(location, kept):
    ham, spam = ((kept / f"{label}.eml").read_bytes() for label in ("ham", "spam"))
    with SpamFilter(location, starter=False) as spam_filter:
        status = spam_filter.status()
        assert (status.ham, status.spam, status.by_program, status.pruned) == (23, 22, 2, 3)
        assert (status.settings.ham_threshold, status.settings.spam_threshold) == (0.125, 0.875)
        with spam_filter._model.reading():
            assert spam_filter._model.ledger.metadata_value("fixture") == b"\0a note"
        assert spam_filter.partial_fit([ham, spam], ["ham", "spam"]) == ["known", "known"]
        assert spam_filter.forget(ham)
        assert spam_filter.learn(MAIL[0], "ham") == "new"
        spam_filter.rebuild()
        assert spam_filter.classify(spam + b"\nSent again.\n").log_odds > 0
        assert_sound(spam_filter)


def test_this_release_has_kept_a_model():
    assert (KEPT / __version__ / "ledger.sqlite").exists()


@each_release
def test_its_ledger_opens(kept, model):
    model.mkdir()
    shutil.copyfile(kept / "ledger.sqlite", model / "ledger.sqlite")
    assert_nothing_is_lost(model, kept)


@each_release
def test_its_export_imports(kept, location):
    with (kept / "model.spamnb").open("rb") as file:
        import_model(location, file)
    assert_nothing_is_lost(location, kept)


@pytest.mark.parametrize(
    "kept", sorted(KEPT.with_name("text_models").iterdir()), ids=lambda path: path.name
)
def test_its_text_model_opens_and_imports(kept, tmp_path):
    shutil.copytree(kept, tmp_path / "copied", ignore=shutil.ignore_patterns("*.spamnb"))
    with (kept / "model.spamnb").open("rb") as file:
        import_model(tmp_path / "imported", file)
    for name in "copied", "imported":
        with TextClassifier(tmp_path / name) as model:
            assert model.status().classes == {"billing": 1, "bug": 1, 7: 1}
            assert model.labels_of(["t-0", "t-1", "Good morning"]) == [None, "billing", 7]
            assert model.classify({"text": "", "version": 3}).label == "bug"
