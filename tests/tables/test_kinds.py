import numpy as np
import pytest

from spamnb.tables.kinds import infer_kind

ROWS = range(40)


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("class", [n % 3 for n in ROWS], "categorical"),
        ("children", [["0", "1", "2", "3+"][n % 4] for n in ROWS], "categorical"),
        ("school", [["some college, no degree", "none"][n % 2] for n in ROWS], "categorical"),
        ("colour", ["red", "green", "blue"], "categorical"),
        ("age", [n % 17 for n in ROWS], "gaussian"),
        ("age", [str(n % 17) for n in ROWS] + [""], "gaussian"),
        ("age", [n % 17 for n in ROWS] + ["1O"], "gaussian"),
        ("paid", [n * n for n in ROWS], "gaussian"),
        ("row", list(ROWS), "identifier"),
        ("customerId", [n * n for n in ROWS], "identifier"),
        ("ticket", [f"AB {n}" for n in ROWS], "identifier"),
        ("contact", [f"user{n}@example.org" for n in ROWS], "identifier"),
        ("Full name", [f"Person Number{n}" for n in ROWS], "identifier"),
        ("review", [f"gave it {n} stars" for n in ROWS], "text"),
        ("review", [f"质量很好{n}" for n in ROWS], "text"),
        ("spare", [None, float("nan")], "empty"),
    ],
)
def test_the_kind_follows_from_the_values_and_the_name(name, values, kind):
    assert infer_kind(name, np.array(values, object)) == kind
