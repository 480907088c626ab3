import math

import numpy as np
import pytest

from spamnb.bayes import weighted
from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows

ROW = Rows(np.array([0, 2]), np.array([0, 1]))


def table(counts, class_weights=(0, 0)):
    return CountTable(np.array(counts, np.float32), class_weights=np.array(class_weights))


def test_a_row_sums_the_log_ratios_of_its_features():
    a = weighted.ALPHA
    expected = math.log((3 + a) / (1 + a)) + math.log(a / (2 + a))
    found = weighted.log_ratios(table([[1, 3], [2, 0], [9, 9]]), ROW)
    assert found == pytest.approx([expected], rel=1e-5)


def test_a_margin_leaves_out_the_rows_own_weight():
    alone = table([[0, 0.5], [0, 0.5]])
    assert weighted.margins(alone, ROW, np.array([True]), np.array([0.5])) == [0]


def test_a_row_weighs_more_the_more_it_surprises_until_its_label_is_doubted():
    margins, sizes = np.array([6.0, 0.0, -1.0, -6.0]), np.full(4, 490)
    believed = weighted.weights(table([[0, 0]]), sizes, margins)
    doubted = weighted.weights(table([[0, 0]], (500, 500)), sizes, margins)
    assert (np.diff(believed) > 0).all()
    assert doubted[0] < doubted[3] < doubted[1]
