import subprocess
import sys

import numpy as np
import pytest

from spamnb.bayes import likelihoods
from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Matrix, Rows


def rows_of(*lists):
    starts = np.cumsum([0, *map(len, lists)])
    return Rows(starts, np.concatenate(lists).astype(np.intp))


def test_repeated_columns_and_empty_rows_are_counted_as_they_stand():
    table = CountTable.zeros(3, 2)
    table.add(rows_of([0, 0, 2], [], [2]), np.array([[2.0, 0], [1, 0], [0.5, 0.25]]))
    assert table.counts.tolist() == [[4, 0], [0, 0], [2.5, 0.25]]
    assert table.totals.tolist() == [6.5, 0.25]
    assert table.class_weights.tolist() == [3.5, 0.25]


def test_a_negative_weight_forgets():
    table = CountTable.zeros(3, 2)
    table.add(rows_of([0, 1], [1]), np.eye(2))
    table.add(rows_of([0, 1]), np.array([[-1.0, 0]]))
    assert table.counts.tolist() == [[0, 0], [0, 1], [0, 0]]
    assert table.totals.tolist() == table.class_weights.tolist() == [0, 1]


def test_a_copy_on_write_map_is_used_in_place_and_its_file_left_alone(tmp_path):
    np.save(tmp_path / "counts.npy", np.ones((4, 2), np.float32))
    mapped = np.load(tmp_path / "counts.npy", mmap_mode="c")
    table = CountTable(mapped, np.array([4, 4]), np.array([1, 1]))
    table.add(rows_of([3]), np.array([[0, 1.0]]))
    assert mapped[3].tolist() == [1, 2]
    assert np.load(tmp_path / "counts.npy")[3].tolist() == [1, 1]
    scores = likelihoods.multinomial(table, rows_of([3]), alpha=1)
    assert np.exp(scores[0]) == pytest.approx([2 / 8, 3 / 9])


def test_growing_keeps_the_counts_and_appends_zeros():
    table = CountTable(np.array([[1.0, 2], [3, 4]]))
    table.grow(3)
    table.grow(4)
    assert table.counts.tolist() == [[1, 2], [3, 4], [0, 0], [0, 0]]


@pytest.mark.parametrize("alpha", [1e-6, 1.0])
def test_bernoulli_follows_the_textbook_through_learning_and_forgetting(alpha):
    random = np.random.default_rng(0)
    present = random.random((150, 400)) < 1 / np.arange(1, 401) ** 0.8
    weights = np.eye(2)[random.integers(2, size=150)] * random.uniform(0.1, 3, (150, 1))
    steps = [(row, 1) for row in range(150)] + [(row, -1) for row in range(140)]
    table, query = CountTable.zeros(400, 2), present[0]
    for row, sign in steps:
        table.add(rows_of(present[row].nonzero()[0]), sign * weights[[row]])
        absent = np.maximum(table.class_weights - table.counts, 0)
        agreeing = np.where(query[:, None], table.counts, absent)
        expected = np.log((agreeing + alpha) / (table.class_weights + 2 * alpha)).sum(axis=0)
        found = likelihoods.bernoulli(table, rows_of(query.nonzero()[0]), alpha)
        assert found[0] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("name", ["multinomial", "bernoulli", "complement"])
def test_rows_and_a_matrix_learn_and_score_alike(name):
    likelihood = getattr(likelihoods, name)
    matrix, rows = (
        Matrix(np.array([[1.0, 0, 1], [0, 0, 0], [0, 1, 1]])),
        rows_of([0, 2], [], [1, 2]),
    )
    table = CountTable.zeros(3, 3)
    for batch in rows, matrix, rows:
        table.add(batch, np.eye(3))
        afresh = CountTable(table.counts.copy(), class_weights=table.class_weights)
        assert likelihood(table, rows, 0.5) == pytest.approx(likelihood(afresh, matrix, 0.5))
    assert table.counts.tolist() == (3 * matrix.array.T).tolist()


def test_the_core_does_not_import_scipy():
    script = "import sys, spamnb.bayes.likelihoods; sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
