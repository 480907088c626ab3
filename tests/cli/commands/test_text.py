import csv
import io
import json
import select
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from spamnb import TextClassifier

TICKETS = """\
number,label,text,author
t-1,billing,Where is my refund?,ann
t-2,bug,The app crashes on start,bob
t-3,billing,My invoice shows the wrong refund,ann
t-4,bug,Login crashes after the update,bob
"""


@pytest.fixture
def text(spamnb, tmp_path, monkeypatch):
    """`spamnb text`, with a model that has learnt the tickets."""
    monkeypatch.setenv("SPAMNB_TEXT_MODEL", str(tmp_path / "tickets"))
    (tmp_path / "tickets.csv").write_text(TICKETS)
    with TextClassifier(tmp_path / "tickets") as model:
        for row in csv.DictReader(io.StringIO(TICKETS)):
            model.learn(row["text"], row["label"], row["number"])
    return lambda *arguments, **options: spamnb("text", *arguments, **options)


def classes(tmp_path):
    with TextClassifier(tmp_path / "tickets") as model:
        return model.status().classes


@contextmanager
def piped(*arguments):
    command = [sys.executable, "-m", "spamnb", "text", *arguments]
    with subprocess.Popen(command, 0, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield process
        process.stdin.close()
        assert process.wait(60) == 0


def test_training_adds_to_the_model_and_corrects_it_by_id(text, tmp_path):
    rows = "number,label,text\nt-1,sales,Where is my refund?\nt-5,Bug.,It hangs\nt-6,,Hello\n"
    done = text("train", "tickets.csv", "-", "--id", "number", stdin=rows)
    assert done.stdout == "1 new, 4 known, 1 relabelled; the model has 5 texts in 3 classes\n"
    assert "1 left out, with no label" in done.stderr
    assert "1 with another spelling" in done.stderr
    assert classes(tmp_path) == {"billing": 1, "bug": 3, "sales": 1}


def test_a_bad_line_stops_training_and_what_came_before_is_learnt(text):
    done = text("train", stdin=f"__label__bug it hangs\n__label__{'x' * 300} b\n", status=3)
    assert done.stdout.startswith("1 new")
    assert "stdin:2: a label has 300 characters" in done.stderr


@pytest.mark.parametrize(
    ("header", "line"), [("", "{}\n"), ("", '{{"text": "{}"}}\n\n'), ("id,text\n", "1,{}\n")]
)
def test_a_pipe_is_answered_a_line_at_a_time(text, header, line):
    with piped("classify") as process:
        process.stdin.write(header.encode())
        for question, label in [("a refund", b"billing"), ("it crashes", b"bug")] * 2:
            process.stdin.write(line.format(question).encode())
            assert select.select([process.stdout], [], [], 60)[0]
            assert process.stdout.readline().split(b"\t")[0] == label


def test_what_a_pipe_gave_is_learnt_while_it_stays_open(text, tmp_path):
    with piped("train") as process:
        process.stdin.write(b"__label__sales What does it cost?\n")
        deadline = time.monotonic() + 60
        while "sales" not in classes(tmp_path):
            assert time.monotonic() < deadline
            time.sleep(0.3)


def test_it_abstains_when_unsure_and_on_an_empty_line(text):
    done = text("classify", "--json", "--top=5", "--min-probability=0.8", stdin="refund\nzebra\n")
    sure, unsure = map(json.loads, done.stdout.splitlines())
    assert (sure["label"], sure["source"], unsure["label"]) == ("billing", "stdin:1", None)
    assert sum(each["probability"] for each in unsure["top"]) == pytest.approx(1)
    assert text("classify", stdin="\n").stdout.startswith("\t")


def test_fields_are_remembered_and_a_record_can_be_forgotten(text):
    text("train", "tickets.csv", "--field", "Author", "--model", "records")
    asked = "author,text\nann,hello\nbob,hello\n"
    answers = text("classify", "--model", "records", stdin=asked).stdout
    assert [line.split("\t")[0] for line in answers.splitlines()] == ["billing", "bug"]
    assert text("forget", "--from", "tickets.csv", "--model", "records").stdout.startswith("4 forg")


def test_output_stays_text_in_a_spreadsheet_and_on_a_terminal(text):
    text("train", stdin='label,text\n"=cmd\x1b[2J",zebra stripes\n')
    asked = 'id,text\n@me,"=zebra; stripes"\n'
    table = text("classify", "--csv", stdin=asked).stdout.splitlines()
    assert table[0] == "id,text,prediction,probability"
    assert table[1].startswith("'@me,\"'=zebra; stripes\",'=cmd")
    line = text("classify", "--id", "id", stdin=asked).stdout
    assert line.split("\t")[::2] == ["'=cmd\\x1b[2J", "'@me\n"]
    for command in ("status", "explain"):
        assert "=cmd\\x1b[2J" in text(command, stdin="zebra\n").stdout


def test_an_explanation_adds_up(text):
    lines = text("explain", "--top=1", stdin="my refund crashes on the invoice\n").stdout.split(
        "\n"
    )
    *parts, total = [float(line[:7]) for line in lines if line.startswith(" ")]
    assert len(parts) == 4
    assert sum(parts) == pytest.approx(total, abs=0.03)


def test_forgetting_by_id_and_by_file(text, tmp_path):
    assert text("forget", "t-1", "t-9").stdout == "1 forgotten, 1 not in the model\n"
    text("forget", "--from", "-", "--id", "number", stdin="number,text\nt-2,\n")
    assert classes(tmp_path) == {"billing": 1, "bug": 1}


@pytest.mark.parametrize("command", [["classify"], ["status"], ["forget", "t-1"]])
def test_a_mistyped_model_is_an_error_and_is_not_created(text, tmp_path, command):
    assert "model in" in text(*command, "--model", "tikets", stdin="hello\n", status=3).stderr
    assert not (tmp_path / "tikets").exists()


def test_export_import_and_settings_take_a_text_model(text, spamnb):
    text("train", "tickets.csv", "--field", "author", "--id", "number")
    assert spamnb("settings", "--max-size=5MB", "--model=tickets").stdout == "--max-size 5.0MB\n"
    assert "only" in spamnb("settings", "--ham-threshold=.1", "--model=tickets", status=3).stderr
    spamnb("export", "backup", "--model=tickets")
    assert spamnb("import", "backup", "--model=copy").stderr == ""
    status = json.loads(text("status", "--json", "--model=copy").stdout)
    assert status["classes"] == {"billing": 2, "bug": 2}
    assert (status["max_size"], status["fields"]) == (5_000_000, ["author"])


def test_evaluation_scores_each_text_before_it_is_learnt(text, tmp_path):
    scores = json.loads(text("evaluate", "tickets.csv", "--json").stdout)
    assert (scores["texts"], scores["accuracy"]) == (4, 0.5)  # the first of each class is missed
    assert {"label": "bug", "predicted": "billing", "texts": 1} in scores["confusion"]
    held_out = text("evaluate", "tickets.csv", "--test", "-", stdin="__label__bug it crashes\n")
    assert held_out.stdout.startswith("Accuracy 1.000 on 1 texts")


def test_sorted_input_is_pointed_out(text):
    rows = "".join(f"__label__{label} {label} {n}\n" for label in "ab" for n in range(10))
    assert "--shuffle" in text("evaluate", stdin=rows).stderr
    assert text("evaluate", "--shuffle", stdin=rows).stderr == ""


def test_a_plot_replaces_only_a_plot_and_shows_labels_as_text(text, tmp_path):
    pytest.importorskip("matplotlib")
    rows = "label,text\n$\\x$ <script>,one two\n請求,three four\n"
    for _ in range(2):
        assert "Glyph" not in text("evaluate", "--plot", "plot.svg", stdin=rows).stderr
    assert "$\\x$ &lt;script&gt;" in (tmp_path / "plot.svg").read_text()
    (tmp_path / "photo.png").write_bytes(b"\x89PNG")
    assert "exists" in text("evaluate", "--plot", "photo.png", stdin=rows, status=3).stderr


def test_the_mail_commands_name_the_right_command_for_a_table(spamnb, tmp_path):
    (tmp_path / "rows.csv").write_text("one,Where is my refund?\ntwo,It crashes\n")
    for done in (
        spamnb("classify", "rows.csv", status=3),
        spamnb("classify", "--exit-code", "rows.csv", status=3),
        spamnb("classify", stdin=TICKETS, status=3),
    ):
        assert (done.stdout, "`spamnb text classify`" in done.stderr) == ("", True)
    (tmp_path / "topics.csv").write_text("topic,urgent,text\nbilling,1,Pay me\nbug,0,It fails\n")
    assert "`spamnb text train`" in spamnb("train", "--csv", "topics.csv", status=3).stderr


def labels(done):
    return [line.split("\t")[0] for line in done.stdout.splitlines()]


@pytest.fixture
def comments(text, tmp_path):
    """`spamnb text`, with a model that learnt a field in Python."""
    with TextClassifier(tmp_path / "comments") as model:
        records = [{"text": "Nice post", "user_id": user} for user in ("bot7", "ann")]
        model.partial_fit(records, ["spam", "fine"])
    return lambda *arguments, **options: text(*arguments, "--model", "comments", **options)


def test_a_record_from_the_command_is_the_same_in_python(text, tmp_path):
    text("train", "--field", "user_id", stdin="user_id,text,label\nbot7,Nice post,spam\n")
    with TextClassifier(tmp_path / "tickets") as model:
        assert model.learn({"text": "Nice post", "user_id": "bot7"}, "fine") == "relabelled"


def test_fields_that_were_learnt_in_python_are_read(comments):
    assert labels(comments("classify", stdin="User ID,text\nbot7,Hi\nann,Hi\n")) == ["spam", "fine"]
    objects = '{"text": "Hi", "user_id": "bot7"}\n{"text": "Hi", "userId": "ann"}\n'
    assert labels(comments("classify", stdin=objects)) == ["spam", "fine"]


@pytest.mark.parametrize(
    ("command", "rows"),
    [
        ("classify", "usr_id,text\nann,Hi\n"),
        ("train", "usr_id,text,label\nann,Hi,fine\n"),
        ("classify", '{"text": "Hi", "user_id": "ann"}\n{"text": "Hi", "usr_id": "ann"}\n'),
    ],
)
def test_a_misspelt_field_is_an_error(comments, command, rows):
    assert "'usr_id': did you mean 'userid'" in comments(command, stdin=rows, status=3).stderr


def test_an_absent_field_is_pointed_out_and_a_similar_key_beside_it_is_not(comments):
    done = comments("classify", stdin="id,text\n1,Hi\n")
    assert "no column for the model's ['userid']" in done.stderr
    objects = '{"text": "Hi", "user_ip": 1}\n{"text": "Hi", "user_ip": 1, "user_id": "ann"}\n'
    assert comments("classify", stdin=objects).stderr == ""


def test_an_empty_line_is_explained_as_having_no_class(text):
    assert text("explain", stdin="\n").stdout == "stdin:1: no class, as it is empty\n"


@pytest.mark.parametrize(
    ("name", "header", "row", "bad"),
    [
        ("a.csv", "label,text\n", "bug,crash {}\n", b"bug,caf\xe9\n"),
        ("a.csv", "label,text\r", "bug,crash {}\r", b"\xe9,a\r"),
        ("a.csv", "label,text\n", "bug,crash {}\n", b"bug,one,two\n"),
        ("a.csv", "label,text\n", "bug,crash {}\n", b'bug,"one" two\n'),
        ("a.tsv", "label\ttext\n", 'bug\t"crash {}"\n', b"bug\tcaf\xe9\n"),
        ("a.jsonl", "\n", '{{"label": "bug", "text": "crash {}"}}\n', b"{\n"),
        ("a.txt", "\n", "__label__bug a\rb\rcrash {}\n", b"__label__bug caf\xe9\n"),
    ],
)
def test_all_before_a_bad_line_is_learnt_and_the_error_says_so(
    text, tmp_path, name, header, row, bad
):
    good = header + "".join(map(row.format, range(50)))
    (tmp_path / name).write_bytes(good.encode() + bad + row.format(99).encode())
    done = text("train", name, status=3)
    assert done.stdout.startswith("50 new")
    assert f"{name}, line 52" in done.stderr
    assert f"Stopped after 50 text(s), the last at {name}:51" in done.stderr


@pytest.mark.parametrize("bad", [b"bug,caf\xe9\n", b"bug,one,two\n", b'bug,"one\n'])
def test_a_bad_first_row_is_named_and_nothing_is_said_to_be_done(text, tmp_path, bad):
    (tmp_path / "a.csv").write_bytes(b"team,text\n" + bad)
    error = text("train", "a.csv", status=3).stderr
    assert "a.csv, line 2" in error
    assert "Stopped before the first text" in error


def test_a_carriage_return_inside_a_line_gets_no_answer_of_its_own(text):
    assert labels(text("classify", stdin="refund\rplease\nit crashes\r\n")) == ["billing", "bug"]
