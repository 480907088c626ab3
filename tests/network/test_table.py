import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

from spamnb import BayesianNetwork, InputError, LimitError


def sensor(states):
    return BayesianNetwork(
        {"fault": list("ab"), "sign": states},
        [("fault", "sign")],
        {"fault": [0.5, 0.5], "sign": [[0.9, 0.1], [0.1, 0.9]]},
    )


@pytest.mark.parametrize(
    ("states", "column"),
    [
        (["on", "off"], ["on", "off", None]),
        (["on", "off"], ["ON", " Off ", float("nan")]),
        (["on", "off"], np.array(["on", "off", "?"])),
        (["on", "off"], pd.array(["on", "off", pd.NA], "string")),
        (["on", "off"], pd.Categorical(["on", "off", None])),
        (["TRUE", "FALSE"], [True, False, None]),
        (["1", "0"], np.array([1.0, 0.0, np.nan])),
        (["1", "0"], pd.array([1, 0, None], "Int64")),
        (["1", "0"], ["1.0", "0.0", ""]),
        (["1.0", "0.5"], [1.0, 0.5, None]),
        (["None", "NA"], ["None", "NA", ""]),
        (["+ve", "-ve"], ["'+ve", "'-ve", "N/A"]),
        (["very_low", "ok"], ["Very Low", "ｏｋ.", None]),
        (["a", "A"], ["a", "A", None]),
    ],
)
@pytest.mark.parametrize("container", [dict, pd.DataFrame])
def test_cells_are_understood_as_people_and_pandas_spell_them(states, column, container):
    found = sensor(states).predict_proba("fault", container({"Sign": column, "id": [1, 2, 3]}))
    assert found[:, 0] == pytest.approx([0.9, 0.1, 0.5])


def test_the_targets_own_column_does_not_give_the_answer_away():
    table = {"fault": ["b", "unheard of"], "sign": ["x", "y"]}
    assert sensor(list("xy")).predict("fault", table) == ["a", "b"]


def test_no_rows_give_no_answers():
    assert sensor(list("xy")).predict_proba("fault", {"sign": []}).shape == (0, 2)


def test_learnt_states_are_sorted_and_merged_across_spellings():
    table = {"n": [10, 9.0, None, 9, "9.0", 9], "word": ["YES", "Yes", "no", "Yes", "yes. ", "NA"]}
    assert BayesianNetwork.learn(table).states == {"n": ["9", "10"], "word": ["Yes", "no"]}


def test_codes_whose_case_is_their_meaning_stay_apart():
    net = BayesianNetwork.learn({"gene": ["AA", "Aa", " aa", "Aa"]}, alpha=0)
    assert net.query("gene") == {"AA": 0.25, "Aa": 0.5, "aa": 0.25}


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"sign": ["x", "z"]}, "row 2: 'z' is not a state of sign: use one of x, y"),
        ({"sing": ["x"]}, "no column 'sing': did you mean 'sign'"),
        ({"day": ["x"]}, "no column is named after a variable"),
        ({"sign": [{"x": 1, "y": 2}]}, "give soft evidence to query"),
        ({"sign": ["x"], "SIGN": ["y"]}, "name one variable"),
        ({"sign": ["x"], "id": [1, 2]}, "sign has 1 and id has 2"),
        ({"sign": "xy"}, "give a list"),
        ([["x"]], "not list"),
        ({}, "this has none"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table, message):
    with pytest.raises(InputError, match=message):
        sensor(list("xy")).predict_proba("fault", table)


def test_a_misspelt_variable_in_evidence_is_never_ignored(pump):
    with pytest.raises(InputError, match=r"'vibraton' is not a variable.*vibration"):
        pump.query("flow", {"vibraton": "high"})


ROWS = [{"flow": "low", "floor": "wet"}, {"flow": "low", "flor": "wet"}]


@pytest.mark.parametrize("table", [ROWS, ROWS[1:], pd.DataFrame(ROWS), pl.DataFrame(ROWS)])
@pytest.mark.parametrize(
    "call",
    [
        lambda net, table: net.predict_proba("leaking_seal", table),
        BayesianNetwork.log_likelihood,
        BayesianNetwork.complete,
        BayesianNetwork.fit,
    ],
)
def test_a_misspelt_column_is_an_error_even_in_one_row(pump, call, table):
    with pytest.raises(InputError, match="no column 'flor': did you mean 'floor'"):
        call(pump, table)


def test_a_key_that_one_row_misspells_does_not_become_a_variable():
    with pytest.raises(InputError, match="row 21 has 'flor' where most have 'floor'"):
        BayesianNetwork.learn([ROWS[0]] * 20 + ROWS[1:])


def test_an_extra_column_is_named_unless_no_variable_could_be_meant(pump):
    with pytest.warns(UserWarning, match=r"not used: \['puddle'\]"):
        pump.predict("leaking_seal", {"flow": ["low"], "puddle": ["wet"]})
    with warnings.catch_warnings(action="error"):
        table = {"sign": ["x", None], "signs": ["y", "y"], "faults": [1, 2]}
        assert sensor(list("xy")).predict("fault", table)[0] == "a"


@pytest.mark.parametrize(
    ("states", "column"),
    [
        (["on", "off"], pl.Series(["on", "off", None])),
        (["on", "off"], pl.Series(["on", "off", None], dtype=pl.Categorical)),
        (["on", "off"], pl.Series(["on", "off", None], dtype=pl.Enum(["off", "on"]))),
        (["True", "False"], pl.Series([True, False, None])),
        (["1", "0"], pl.Series([1, 0, None])),
    ],
)
def test_a_polars_frame_is_a_table(states, column):
    frame = pl.DataFrame({"sign": column})
    assert sensor(states).predict_proba("fault", frame)[:, 0] == pytest.approx([0.9, 0.1, 0.5])
    assert BayesianNetwork.learn(frame).states == {"sign": sorted(states)}


def test_too_many_values_are_refused_before_they_are_made(pump):
    with pytest.raises(LimitError, match="rows times variables"):
        pump.sample(10**12)


def test_rows_may_be_given_as_a_list_of_evidence(pump):
    rows = [{"floor": "wet"}, {"flow": "low"}]
    singly = [list(pump.query("leaking_seal", row).values()) for row in rows]
    np.testing.assert_allclose(pump.predict_proba("leaking_seal", rows), singly)


def test_a_missing_value_among_the_states_is_no_state():
    column = pd.Series([1, None, 2])
    assert BayesianNetwork({"a": column.unique()}).states == {"a": ["1", "2"]}


@pytest.mark.parametrize(
    ("slip", "advice"),
    [
        (lambda _: BayesianNetwork([("a", "b")]), "states} first, and then its edges"),
        (lambda _: BayesianNetwork({"a": 2}), "a needs a list of its states"),
        (
            lambda _: BayesianNetwork({"a": list("xy"), "b": list("xy")}, ("a", "b")),
            "an edge is a pair",
        ),
        (lambda pump: pump.query(["flow"]), "use posteriors"),
        (lambda pump: pump.most_probable(["flow"]), "evidence is {variable: state}"),
        (lambda pump: pump.sample(1e3), "cannot draw 1000.0 rows"),
    ],
)
def test_a_call_in_another_librarys_manner_is_told_what_to_give(pump, slip, advice):
    with pytest.raises(InputError, match=advice):
        slip(pump)
