import numpy as np
import pytest
from sklearn import metrics

from spamnb.engine.predictions import Prediction
from spamnb.evaluation.classes import Tally


def tally_of(labels, probabilities, names):
    tally = Tally()
    for label, row in zip(labels, probabilities, strict=True):
        tally.add(label, Prediction(names[row.argmax()], row.max(), names, row))
    return tally


def test_the_figures_are_those_of_scikit_learn():
    generator, names = np.random.default_rng(0), ("a", "b", "c", "d")
    probabilities = generator.dirichlet([2, 1, 1, 0.5], 500)
    labels = [generator.choice(names, p=row) for row in probabilities]
    predicted = [names[best] for best in probabilities.argmax(axis=1)]
    scores = tally_of(labels, probabilities, names).scores()
    assert scores.accuracy == metrics.accuracy_score(labels, predicted)
    assert scores.log_loss == pytest.approx(metrics.log_loss(labels, probabilities))
    assert scores.macro_f1 == pytest.approx(metrics.f1_score(labels, predicted, average="macro"))
    ours = [(each.precision, each.recall, each.f1, each.texts) for each in scores.classes]
    assert np.allclose(
        np.transpose(ours), metrics.precision_recall_fscore_support(labels, predicted)
    )


def test_calibration_error_does_not_let_bins_cancel():
    probabilities = np.array([[0.9, 0.1]] * 2 + [[0.6, 0.4]] * 2)
    scores = tally_of("abaa", probabilities, ("a", "b")).scores()
    assert scores.calibration_error == pytest.approx(0.4)
