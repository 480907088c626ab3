import pytest

from spamnb import BayesianNetwork, InputError, LimitError

TWO = {"a": "xy", "b": "xy"}


@pytest.mark.parametrize(
    ("states", "edges", "message"),
    [
        (TWO, ["ab", "ba"], "cycle, a -> b -> a"),
        (TWO, ["aa"], "cycle, a -> a"),
        (TWO, ["ab", "ab"], "a -> b is listed twice"),
        (TWO, ["ac"], "'c' is not a variable"),
        ({"a": "xx"}, [], "'x' is listed twice as a state of a"),
        ({"a": []}, [], "a needs at least one state"),
        ({}, [], "at least one variable"),
    ],
)
def test_a_bad_graph_is_refused_with_the_cause(states, edges, message):
    with pytest.raises(InputError, match=message):
        BayesianNetwork(states, edges)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ([[0.5, 0.5], [0.5, 0.49]], "b given a=y sum to 0.99"),
        ([[1.5, -0.5], [0.5, 0.5]], "b given a=x must each be from 0 to 1"),
        ([[float("nan"), 1], [0.5, 0.5]], "must each be from 0 to 1"),
        ([0.5, 0.5], r"shape \(2, 2\), for \(a, b\)"),
        ([[1], [0.5, 0.5]], "needs a table of numbers"),
    ],
)
def test_a_bad_table_is_refused_with_its_row(table, message):
    with pytest.raises(InputError, match=message):
        BayesianNetwork(TWO, ["ab"], {"a": [0.5, 0.5], "b": table})


def test_rounding_is_taken_out_of_a_row():
    net = BayesianNetwork({"a": "xyz"}, tables={"a": [0.333] * 3})
    assert net.tables["a"] == pytest.approx([1 / 3] * 3)


def test_tables_too_large_are_refused_before_they_are_made():
    with pytest.raises(LimitError, match="probabilities, and the limit is 1,000,000"):
        BayesianNetwork(dict.fromkeys("abcde", range(1000)), ["ae", "be", "ce", "de"])


def test_a_name_stays_a_name_in_a_drawing():
    net = BayesianNetwork({'a" [x]\\': "xy", "b": "xy"}, [('a" [x]\\', "b")])
    assert net.to_dot() == 'digraph {\n  "a\\" [x]\\\\";\n  "b";\n  "a\\" [x]\\\\" -> "b";\n}\n'
