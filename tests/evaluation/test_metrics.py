import json

import numpy as np
import pytest
from scipy.special import logit

from spamnb.errors import InputError
from spamnb.evaluation.metrics import (
    Run,
    Thresholds,
    VerdictCounts,
    learning_curve,
    likeliest_mislabelled,
    measure,
    suggest_thresholds,
)
from spamnb.evaluation.summary import json_summary, text_summary


def run_of(spam, ham, name="one", subject="Hello"):
    """A run from the probabilities given to the spam and to the ham."""
    given = np.array([*spam, *ham], dtype=float)
    return Run(
        name=name,
        is_spam=np.arange(len(given)) < len(spam),
        log_odds=logit(given),
        verdicts=["spam" if p > 0.9 else "ham" if p < 0.2 else "unsure" for p in given],
        origins=[f"box:{number + 1}" for number in range(len(given))],
        subjects=[subject] * len(given),
        seconds=2,
    )


RUN = run_of(spam=[0.985, 0.955, 0.55, 0.125], ham=[0.925, 0.05, 0.03, 0.02])


def test_the_figures_match_a_hand_calculation():
    figures = measure(RUN)
    assert (figures.spam, figures.ham) == (VerdictCounts(2, 1, 1), VerdictCounts(1, 0, 3))
    assert figures.one_minus_roca_percent == 100 * 2 / 16
    assert (figures.precision, figures.recall, figures.messages_per_second) == (2 / 3, 0.5, 4)
    assert figures.calibration_error == pytest.approx((0.865 + 0.45 + 0.875 + 0.1) / 8)


def test_suggested_thresholds_keep_to_the_accepted_loss():
    assert suggest_thresholds(RUN, 0) == Thresholds(0.93, 0.12, 0, 0.5, 3 / 8)
    assert suggest_thresholds(RUN, 0.25) == Thresholds(0.5, 0.12, 0.25, 0.75, 1 / 8)
    assert suggest_thresholds(run_of([0.9], [1.0]), 0) is None


def test_the_most_contradicted_label_comes_first():
    assert [suspect.origin for suspect in likeliest_mislabelled(RUN)] == ["box:5", "box:4"]
    assert [suspect.origin for suspect in likeliest_mislabelled(RUN, label="spam")] == ["box:4"]


def test_the_learning_curve_starts_when_both_classes_have_come():
    assert learning_curve(RUN) == ([5, 6, 7, 8], pytest.approx([50, 25, 100 / 6, 12.5]))


def test_a_score_that_is_not_a_number_is_refused():
    with pytest.raises(InputError, match="score for each message"):
        run_of([np.nan], [0.1])


@pytest.mark.parametrize(("spam", "ham"), [([], []), ([0.0], []), ([], [1.0, 0.3])])
def test_undefined_figures_are_null_in_json_and_named_so_in_text(spam, ham):
    runs = [run_of(spam, ham)]
    assert '"one_minus_roca_percent": null' in json.dumps(json_summary(runs), allow_nan=False)
    assert "need both spam and ham" in text_summary(runs)


def test_the_json_has_the_first_run_at_its_top_level():
    summary = json.loads(json.dumps(json_summary([RUN, run_of([0.9], [0.1], "two")])))
    assert summary["one_minus_roca_percent"] == 12.5
    assert [run["one_minus_roca_percent"] for run in summary["runs"]] == [12.5, 0]


def test_the_text_shows_runs_side_by_side():
    text = text_summary([RUN, run_of([0.9], [0.1], "two")])
    rows = [line.split() for line in text.splitlines()]
    assert rows[0] == ["one", "two"]
    assert ["(1-ROCA)%", "12.5000", "0.0000"] in rows
    assert "say spam from 0.93 and ham up to 0.12" in text


def test_a_subject_cannot_steer_the_terminal():
    text = text_summary([run_of([0.1], [0.2], subject="\x1b[2J\n\udcff")])
    assert text.endswith(r"box:1  \x1b[2J\n\udcff")
