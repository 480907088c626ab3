import json
import resource
import shutil
from pathlib import Path

import pytest

from spamnb import BayesianNetwork

RAIN = """
variable rain { type discrete [ 2 ] { yes, no }; }
variable grass { type discrete [ 2 ] { >=wet, =dry }; }
probability ( rain ) { table 0.2, 0.8; }
probability ( grass | rain ) { (yes) 0.9, 0.1; (no) 0.1, 0.9; }
"""


@pytest.fixture
def network(spamnb, tmp_path):
    (tmp_path / "rain.bif").write_text(RAIN)
    shutil.copy(Path(__file__).parents[3] / "corpora/networks/pump.bif", tmp_path)
    return lambda line, **options: spamnb("network", *line.split(), **options)


def test_query_ranks_the_states_of_whatever_is_not_given(network):
    assert network("query rain.bif -g grass=>=wet").stdout == "0.692  rain=yes\n0.308  rain=no\n"


def test_named_states_are_ranked_together(network):
    found = network("query pump.bif weak_supply=yes Clogged_Filter=YES").stdout
    assert found == "0.100  clogged_filter=yes\n0.040  weak_supply=yes\n"


def test_json_holds_the_whole_posterior(network):
    found = json.loads(network("query rain.bif rain -g grass=>=wet --json --samples 50000").stdout)
    assert found == {"rain": pytest.approx({"yes": 18 / 26, "no": 8 / 26}, abs=0.01)}


def test_explain_and_next(network):
    assert network("query rain.bif --explain").stdout == "rain=no\ngrass==dry\n"
    # H(0.26) - H(0.1) = 0.827 - 0.469
    assert network("query rain.bif rain --next").stdout == "0.358  grass\n"


def test_rows_come_back_with_their_answers(network, tmp_path):
    (tmp_path / "days.csv").write_text("day;Grass\nMon;>=WET\nTue;\n")
    done = network("query rain.bif rain=yes --rows days.csv")
    assert done.stdout == "day,Grass,rain=yes\nMon,>=WET,0.692308\nTue,,0.2\n"
    assert done.stderr == "spamnb: days.csv: not variables, so not used: day\n"


def test_a_sample_gives_its_network_back(network, tmp_path):
    (tmp_path / "cases.csv").write_text(network("sample pump.bif -n 20000 --seed 0").stdout)
    assert network("learn cases.csv -o new.bif").stdout == "new.bif: 11 variables, 13 edges\n"
    learnt = BayesianNetwork.read(tmp_path / "new.bif")
    assert learnt.query("floor", {"leaking_seal": "yes"})["wet"] == pytest.approx(0.85, abs=0.03)


def test_a_sampled_state_is_no_formula_and_reads_back(network, tmp_path):
    drawn = network("sample rain.bif -n 500 --seed 0").stdout
    assert {line.split(",")[1] for line in drawn.splitlines()} == {"grass", ">=wet", "'=dry"}
    (tmp_path / "days.csv").write_text(drawn)
    for options in ["", "--edges rain.bif"]:
        learnt = BayesianNetwork.from_bif(network(f"learn days.csv {options}").stdout)
        assert set(learnt.states["grass"]) == {">=wet", "=dry"}


def test_a_variable_without_a_column_is_named_as_hidden(network, tmp_path):
    (tmp_path / "days.csv").write_text("day,grass\n1,>=wet\n2,>=wet\n")
    done = network("learn days.csv --edges rain.bif --ignore day")
    assert done.stderr == "spamnb: days.csv: no column, so learnt as hidden: rain\n"


def test_a_failed_write_leaves_the_old_network(network, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    (tmp_path / "days.csv").write_text("rain\nyes\n")
    before = set(tmp_path.iterdir())
    done = network("learn days.csv -o rain.bif --replace", status=3, preexec_fn=small_files)
    assert done.stderr == "spamnb: rain.bif: File too large\n"
    assert ((tmp_path / "rain.bif").read_text(), set(tmp_path.iterdir())) == (RAIN, before)


def test_soft_evidence_counts_in_queries_and_samples(network):
    # 0.2 * 0.74 against 0.8 * 0.26
    found = network("query rain.bif --soft grass==dry:1,>=wet:4").stdout.splitlines()
    assert found == ["0.584  rain=no", "0.416  rain=yes", "0.584  grass=>=wet", "0.416  grass==dry"]
    drawn = network("sample rain.bif -n 50 --soft rain=yes:1,no:0").stdout.splitlines()
    assert {line.split(",")[0] for line in drawn} == {"rain", "yes"}


def test_joint_ranks_the_combinations_that_were_asked_for(network):
    assert network("query rain.bif grass rain=yes --joint").stdout == (
        "0.180  grass=>=wet  rain=yes\n0.020  grass==dry  rain=yes\n"
    )
    found = json.loads(network("query rain.bif rain grass --joint --json").stdout)["joint"]
    assert found[0] == {
        "states": {"rain": "no", "grass": "=dry"},
        "probability": pytest.approx(0.72),
    }


def test_map_sums_out_what_explain_maximises(network, tmp_path):
    tables = {"a": [0.4, 0.6], "b": [[1, 0], [0.5, 0.5]]}
    BayesianNetwork({"a": list("xy"), "b": list("xy")}, [("a", "b")], tables).write(
        tmp_path / "ab.bif"
    )
    assert network("query ab.bif a --map").stdout == "a=y\n"
    assert network("query ab.bif a --explain").stdout == "a=x\n"


def test_edges_can_be_required_and_forbidden(network, tmp_path):
    (tmp_path / "cases.csv").write_text("a,b,c\n" + "x,x,x\ny,y,x\nx,x,y\ny,y,y\n" * 20)
    for options, edges in [
        ("--require c a --forbid b a", {("c", "a"), ("a", "b")}),
        ("--forbid a b --forbid b a", set()),
    ]:
        learnt = BayesianNetwork.from_bif(network(f"learn cases.csv {options}").stdout)
        assert set(learnt.edges) == edges


def test_a_misspelt_column_stops_the_rows_until_it_is_left_out(network, tmp_path):
    (tmp_path / "days.csv").write_text("flow,flor,day\nlow,wet,Monday\n")
    line = "query pump.bif leaking_seal=yes --rows days.csv"
    assert "days.csv: the model has no column 'flor': did you" in network(line, status=3).stderr
    done = network(f"{line} --ignore flor")
    assert done.stderr == "spamnb: days.csv: not variables, so not used: day\n"


def test_draw_prints_svg_with_the_posteriors(network):
    picture = network("draw rain.bif --svg -g grass=>=wet").stdout
    assert picture == BayesianNetwork.from_bif(RAIN).to_svg({"grass": ">=wet"})
    assert ">69.2%<" in picture


def test_draw_prints_dot(network):
    assert '  "rain" -> "grass";\n' in network("draw rain.bif").stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("query rain.bif -g rain=maybe", "'maybe' is not a state of rain: use one of yes, no"),
        ("query rain.bif -g snow=yes", "'snow' is not a variable"),
        ("query rain.bif -g rain", "needs a state, as in rain=yes"),
        ("query rain.bif -g rain=yes -g rain=no", "given twice"),
        ("query rain.bif --next", "--next needs"),
        ("query rain.bif --joint", "--joint needs"),
        ("query rain.bif rain --joint --map", "cannot be used together"),
        ("query rain.bif rain=yes --map", "name the variables alone"),
        ("query rain.bif --soft rain=0.2,0.8", "as in rain=yes:1,no:1"),
        ("query rain.bif --soft rain=yes:1..2,no:1", "as in rain=yes:1,no:1"),
        ("query rain.bif --soft rain=yes:1,no:1,yes:2", "as in rain=yes:1,no:1"),
        ("query rain.bif --soft rain=yes:0.8", "one weight for each of its states: yes, no"),
        ("query rain.bif --soft rain=yes:-1,no:1", "numbers from 0 up"),
        ("query rain.bif --soft rain=yes:1,no:2 -g rain=no", "given twice"),
        ("draw rain.bif -g rain=yes", "add --svg"),
        ("learn a.csv --edges rain.bif --forbid rain grass", "cannot go with --edges"),
        ("query absent.bif", "cannot read absent.bif"),
        ("learn rain.bif -o rain.bif", "is the data"),
    ],
)
def test_a_mistake_gets_one_line_and_no_answer(network, line, message):
    done = network(line, status=3)
    assert message in done.stderr
    assert (done.stdout, done.stderr.count("\n")) == ("", 1)


def test_learning_replaces_a_network_only_on_request_and_no_other_file(network, tmp_path):
    cases = "rain,wet\n" + "yes,yes\nno,no\n" * 10
    for name in ("cases.csv", "other.csv"):
        (tmp_path / name).write_text(cases)
    assert "is not a network" in network("learn cases.csv -o other.csv --replace", status=3).stderr
    assert (tmp_path / "other.csv").read_text() == cases
    assert "give --replace" in network("learn cases.csv -o rain.bif", status=3).stderr
    assert (tmp_path / "rain.bif").read_text() == RAIN
    assert (
        network("learn cases.csv -o rain.bif --replace").stdout
        == "rain.bif: 2 variables, 1 edges\n"
    )
