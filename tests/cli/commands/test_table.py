import csv
import io
import json
import os
import pty
import subprocess
import sys

import pytest

from spamnb import MixedNB

WEATHER = """\
id,sky,wind,play
1,sun,1.5,yes
2,sun,2.5,yes
3,rain,2.0,yes
4,rain,8.5,no
5,rain,9.5,no
6,sun,9.0,no
"""
TRAIN = "table", "train", "weather.csv", "--target", "play", "--model", "play.npz"
PREDICT = "table", "predict", "new.csv", "--model", "play.npz"
EVALUATE = "table", "evaluate", "weather.csv", "--target", "play"


@pytest.fixture(autouse=True)
def weather(tmp_path):
    path = tmp_path / "weather.csv"
    path.write_text(WEATHER)
    return path


def test_training_shows_the_kinds_and_names_what_it_leaves_out(spamnb):
    assert spamnb(*TRAIN).stdout == (
        "categorical: sky\ngaussian: wind\nleft out, as identifiers: id\n"
        "Learnt 6 rows in 2 classes.\n"
    )


def test_prediction_adds_columns_to_the_rows_as_they_were(spamnb, tmp_path):
    spamnb(*TRAIN, "--bins", "Wind=5,")
    (tmp_path / "new.csv").write_text("Wind\tSKY\n3\tSun\n\tfog\n")
    done = spamnb(*PREDICT)
    # 2/5 * 1/5 against 3/5 * 4/5
    assert done.stdout == (
        "Wind,SKY,prediction,P(no),P(yes)\n3,Sun,yes,0.142857,0.857143\n,fog,no,0.500000,0.500000\n"
    )
    assert "column 'sky': skipped 1 value(s) not seen in training" in done.stderr
    assert "such as 'fog'; known values include ['sun', 'rain']" in done.stderr


def test_a_file_saved_by_a_spreadsheet_gives_the_same_scores(spamnb, weather):
    clean = spamnb(*EVALUATE).stdout
    assert "Accuracy 1.000 on 6 rows" in clean
    messy = WEATHER.replace(",", ";").replace(".", ",").replace("sun;1,5;yes", " SUN ;1,50;Yes")
    weather.write_text(f"\ufeffMy weather;;;\n;;;\n{messy};;;\n", newline="\r\n")
    assert spamnb(*EVALUATE).stdout == clean


def test_a_second_table_is_scored_with_its_classes_spelt_any_way(spamnb, tmp_path):
    (tmp_path / "test.csv").write_text("Play,wind,sky\nYES,2,sun\nNO,9,sun\nYES,9,rain\n,1,sun\n")
    done = spamnb(*EVALUATE, "--test", "test.csv", "--json", "--kind", "sky=ignore")
    scores = json.loads(done.stdout)
    assert scores["accuracy"] == pytest.approx(2 / 3)
    assert scores["classes"] == [
        {"label": "no", "rows": 1, "precision": 0.5, "recall": 1},
        {"label": "yes", "rows": 2, "precision": 1, "recall": 0.5},
    ]
    assert scores["kinds"] == {"id": "identifier", "sky": "ignore", "wind": "gaussian"}
    assert "left out 1 row(s) with no value for 'play'" in done.stderr


def test_cross_validation_never_scores_a_row_that_it_has_learnt(spamnb, weather):
    weather.write_text("code,play\n" + "".join(f"c{n},{n % 2}\n" for n in range(40)))
    done = spamnb(*EVALUATE, "--kind", "code=categorical", "--json")
    assert json.loads(done.stdout)["accuracy"] == 0.5


def test_cells_headers_and_labels_that_look_like_formulas_stay_text(spamnb, weather, tmp_path):
    weather.write_text(WEATHER.replace("yes", "=1+1"))
    spamnb(*TRAIN)
    (tmp_path / "new.csv").write_text("sky,wind,@note\nsun,-1.5,+SUM(A1)\n")
    header, row = csv.reader(io.StringIO(spamnb(*PREDICT).stdout))
    assert header[2] == "'@note"
    assert row[:4] == ["sun", "-1.5", "'+SUM(A1)", "'=1+1"]


def test_a_cell_cannot_steer_the_terminal(spamnb, tmp_path):
    spamnb(*TRAIN)
    (tmp_path / "new.csv").write_text("sky,wind,note\nsun,1,\x1b[2J\n")
    screen, terminal = pty.openpty()
    subprocess.run(
        [sys.executable, "-m", "spamnb", *PREDICT], stdout=terminal, cwd=tmp_path, check=True
    )
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert rb"sun,1,\x1b[2J,yes" in shown


def test_training_replaces_a_model_only_on_request_and_no_other_file(spamnb, weather, tmp_path):
    spamnb(*TRAIN)
    first = (tmp_path / "play.npz").read_bytes()
    assert "play.npz exists; give --replace" in spamnb(*TRAIN, "--alpha", "2", status=3).stderr
    assert (tmp_path / "play.npz").read_bytes() == first
    spamnb(*TRAIN, "--alpha", "2", "--replace")
    assert MixedNB.load(tmp_path / "play.npz").alpha == 2
    refused = spamnb(*TRAIN[:-1], "weather.csv", "--replace", status=3)
    assert "is not a table model" in refused.stderr
    assert weather.read_text() == WEATHER


def lines(header, count, row):
    return "\n".join([header, *map(row, range(count))])


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("sky,game\nsun,yes\n", "no column 'play'; the columns are sky, game"),
        ("play\nyes\n", "no column to learn from"),
        ("id,play\n1,yes\n2,no\n", "every column is left out"),
        ("sky,play\nsun,\nrain,\n", "no row has a value for 'play'"),
        (lines("wind,play", 30, lambda n: f"{n}.5,yes") + "\n1O,no", "'1o' is not a number"),
        (lines("sky,play", 1001, lambda n: f"sun,{n}"), "more than 1,000 values"),
        (
            lines("note,play", 1000, lambda n: " ".join(f"w{n}x{k}" for k in range(21)) + f",{n}"),
            "20,000 categories and words, the limit for 1,000 classes",
        ),
        (",".join(map(str, range(16_385))) + "\n" + "1," * 16_384 + "1", "16,384 columns"),
    ],
    ids=lambda value: value[:20],
)
def test_a_table_that_cannot_be_learnt_gets_one_line(spamnb, weather, tmp_path, text, complaint):
    weather.write_text(text)
    (line,) = spamnb(*TRAIN, status=3).stderr.splitlines()
    assert line.startswith("spamnb: weather.csv")
    assert complaint in line
    assert not (tmp_path / "play.npz").exists()


def test_rows_of_many_classes_are_predicted_in_order(spamnb, weather, tmp_path):
    weather.write_text(lines("sky,play", 1100, lambda n: f"s{n % 1000},p{n % 1000}"))
    spamnb(*TRAIN, "--kind", "sky=categorical", "--alpha", "0")
    (tmp_path / "new.csv").write_text(weather.read_text())
    header, *rows = csv.reader(io.StringIO(spamnb(*PREDICT).stdout))
    assert len(rows) == 1100
    assert all(row[1] == row[2] and row[header.index(f"P({row[1]})")] > "0.9" for row in rows)


def test_a_bad_number_in_the_last_row_is_refused_before_any_row_is_printed(spamnb, tmp_path):
    spamnb(*TRAIN)
    (tmp_path / "new.csv").write_text("sky,wind\nsun,1\nsun,calm\n")
    done = spamnb(*PREDICT, status=3)
    assert "new.csv: column 'wind': 'calm' is not a number" in done.stderr
    assert not done.stdout


def test_labels_that_end_in_a_full_stop_are_the_classes_that_were_learnt(spamnb, tmp_path):
    (tmp_path / "new.csv").write_text("sky,wind,play\nsun.,2.0,yes.\nrain.,9.0,no.\n")
    assert json.loads(spamnb(*EVALUATE, "--test", "new.csv", "--json").stdout)["accuracy"] == 1


def test_a_final_zero_tells_classes_apart_unless_they_are_whole(spamnb, weather):
    weather.write_text("sky,play\n" + "sun,3.1\nrain,3.10\nfog,3\nfog,3.0\n" * 2)
    assert "3 classes" in spamnb(*TRAIN).stdout


def test_a_second_table_may_write_its_classes_to_more_places(spamnb, weather, tmp_path):
    weather.write_text("sky,play\n" + "sun,1.5\nrain,2.5\n" * 2)
    (tmp_path / "test.csv").write_text("sky;play\nsun;1,50\nrain;2,50\nrain;7,50\n")
    done = spamnb(*EVALUATE, "--test", "test.csv", "--json")
    assert json.loads(done.stdout)["accuracy"] == pytest.approx(2 / 3)
    assert "1 class(es) were never learnt, such as '7,50'" in done.stderr
