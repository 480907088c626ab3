import pandas as pd
import pytest

from spamnb import BayesianNetwork, InputError, LimitError

TWO = {"a": list("xy"), "b": list("xy")}


@pytest.mark.parametrize(
    ("states", "edges", "message"),
    [
        (TWO, ["ab", "ba"], "cycle, a -> b -> a"),
        (TWO, ["aa"], "cycle, a -> a"),
        (TWO, ["ab", "ab"], "a -> b is listed twice"),
        (TWO, ["ac"], "'c' is not a variable"),
        ({"a": list("xx")}, [], "'x' is listed twice as a state of a"),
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
    net = BayesianNetwork({"a": list("xyz")}, tables={"a": [0.333] * 3})
    assert net.tables["a"] == pytest.approx([1 / 3] * 3)


def test_tables_too_large_are_refused_before_they_are_made():
    with pytest.raises(LimitError, match="probabilities, and the limit is 1,000,000"):
        BayesianNetwork(dict.fromkeys("abcde", range(1000)), ["ae", "be", "ce", "de"])


def test_a_name_stays_a_name_in_a_drawing():
    net = BayesianNetwork({'a" [x]\\': list("xy"), "b": list("xy")}, [('a" [x]\\', "b")])
    assert net.to_dot() == 'digraph {\n  "a\\" [x]\\\\";\n  "b";\n  "a\\" [x]\\\\" -> "b";\n}\n'


WEATHER = {"a": ["y", "n"], "b": ["wet", "dry", "icy"]}
B_GIVEN_A = [[0.7, 0.2, 0.1], [0.1, 0.5, 0.4]]
FRAME = pd.DataFrame(B_GIVEN_A, WEATHER["a"], WEATHER["b"])
MIXED = FRAME.loc[["n", "y"], ["icy", "wet", "dry"]]


def table_of_b(table):
    return BayesianNetwork(WEATHER, ["ab"], {"a": [0.5, 0.5], "b": table}).tables["b"].tolist()


def test_a_series_is_read_by_its_labels():
    net = BayesianNetwork({"a": ["y", "n"]}, [], {"a": pd.Series({"n": 0.9, "y": 0.1})})
    assert net.query("a") == pytest.approx({"y": 0.1, "n": 0.9})


@pytest.mark.parametrize(
    "table",
    [
        MIXED,
        MIXED.stack(),
        MIXED.rename_axis(index="a", columns="b").T,
        MIXED.rename_axis(index="a").stack().swaplevel(),
        [MIXED.loc["y"], MIXED.loc["n"]],
        FRAME[["dry", "icy", "wet"]].reset_index(drop=True),
        pd.DataFrame(B_GIVEN_A),
    ],
)
def test_a_frame_is_read_by_the_labels_that_it_has(table):
    assert table_of_b(table) == B_GIVEN_A


def test_a_polars_frame_is_read_by_its_columns():
    polars = pytest.importorskip("polars")
    assert table_of_b(polars.DataFrame({b: [*FRAME[b]] for b in MIXED})) == B_GIVEN_A
    assert table_of_b(polars.DataFrame(B_GIVEN_A, orient="row")) == B_GIVEN_A


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (FRAME.rename(columns={"wet": "damp"}), "table of b: 'damp' is not a state of b"),
        (FRAME.rename(index={"n": "y"}), "each combination of states once"),
        (FRAME.stack()[1:], "each combination of states once"),
        (FRAME.loc["y"], "for each of a, b, and has 1"),
        (FRAME.rename_axis(index="b", columns="b"), "too many for b"),
    ],
)
def test_labels_that_do_not_fit_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        table_of_b(table)


def test_default_labels_that_are_also_the_states_in_another_order_are_refused():
    with pytest.raises(InputError, match="could be positions"):
        BayesianNetwork({"a": [1, 0]}, [], {"a": pd.Series([0.9, 0.1])})
    net = BayesianNetwork({"a": [1, 0]}, [], {"a": pd.Series([0.9, 0.1], ["0", "1"])})
    assert net.tables["a"].tolist() == [0.1, 0.9]


def test_a_string_is_not_taken_apart_into_states():
    with pytest.raises(InputError, match="a needs a list of its states, not 'yes'"):
        BayesianNetwork({"a": "yes"})
