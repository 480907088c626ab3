import math

import numpy as np
import pytest

from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import FOR_MAIL, Weights

ROW = Rows(np.array([0, 2]), np.array([0, 1]))


def table(counts, class_weights=(0, 0)):
    return CountTable(np.array(counts, np.float32), class_weights=np.array(class_weights))


def test_a_row_sums_the_log_ratios_of_its_features():
    a = FOR_MAIL.alpha
    expected = math.log((3 + a) / (1 + a)) + math.log(a / (2 + a))
    found = FOR_MAIL.sums(table([[1, 3], [2, 0], [9, 9]]), ROW)[0][:, 1]
    assert found == pytest.approx([expected], rel=1e-5)


def test_a_margin_leaves_out_the_rows_own_weight():
    alone = table([[0, 0.5], [0, 0.5]])
    own = Weights.zeros(np.array([1]))._replace(weights=np.array([0.5]))
    assert FOR_MAIL.weigh(alone, ROW, own)[1] == [0]


def test_a_row_weighs_more_the_more_it_surprises_until_its_label_is_doubted():
    scores = np.array([[0, 6.0], [0, 0], [0, -1], [0, -6]])
    believed, doubted = (
        FOR_MAIL.weigh_scored(each, scores, np.full(4, 490), np.ones(4, int), None)[0].weights
        for each in (table([[0, 0]]), table([[0, 0]], (500, 500)))
    )
    assert (np.diff(believed) > 0).all()
    assert doubted[0] < doubted[3] < doubted[1]
