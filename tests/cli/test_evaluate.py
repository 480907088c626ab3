import json
import re

import pytest
from sklearn.metrics import roc_auc_score

from tests.letters import letter, letters, mbox, words
from tests.models import records
from tests.written import ordinary, written


@pytest.fixture
def index(tmp_path):
    """Forty messages, ham and spam in turn, of which the last is labelled wrongly."""
    mail = [
        raw for pair in zip(letters("ham", 20), letters("spam", 20), strict=True) for raw in pair
    ]
    lines = []
    for number, raw in enumerate(mail):
        (tmp_path / f"{number}.eml").write_bytes(raw)
        lines.append(f"{'spam' if number % 2 and number < 39 else 'ham'} {number}.eml\n")
    (tmp_path / "index").write_text("".join(lines))
    return "index"


def test_the_figure_is_that_of_the_scores_and_the_model_is_untouched(
    spamnb, index, tmp_path, model
):
    summary = json.loads(spamnb("evaluate", "--index", index, "--json", "--scores", "s").stdout)
    labels, scores = zip(*map(str.split, (tmp_path / "s").read_text().splitlines()), strict=True)
    area = roc_auc_score([label == "spam" for label in labels], list(map(float, scores)))
    assert summary["one_minus_roca_percent"] == pytest.approx(100 * (1 - area))
    assert (len(scores), float(scores[0])) == (40, 0)
    assert summary["likeliest_mislabelled"][0]["origin"].endswith("39.eml")
    assert not model.exists()


def test_each_protocol_gives_its_own_scores(spamnb, index, tmp_path):
    found = []
    for flags in ([], ["--protocol", "mistakes"], ["--noise", "0.3"], ["--protocol", "holdout"]):
        spamnb("evaluate", "--index", index, "--scores", "s", *flags)
        found.append((tmp_path / "s").read_text())
    assert len(set(found)) == 4
    assert [text.count("\n") for text in found] == [40, 40, 40, 12]


def test_learners_stand_beside_bogofilter(spamnb, index, program, tmp_path):
    program("bogofilter")
    done = spamnb("evaluate", "--index", index, "--compare", "--json", "--report", "r.html")
    runs = json.loads(done.stdout)["runs"]
    names = ["weighted", "multinomial", "bernoulli", "complement", "bogofilter"]
    assert [run["name"] for run in runs] == names
    assert all(run["one_minus_roca_percent"] < 20 for run in runs)
    assert "bogofilter" in (tmp_path / "r.html").read_text()


def test_mailboxes_are_merged_by_date(spamnb, tmp_path):
    for label, days in (("spam", [2, 3]), ("ham", [1, 4])):
        fields = [f"Date: {day} Jan 2021 09:00 +0000\n" for day in days]
        mail = [letter(words(label, 9, field), fields=field) for field in fields]
        (tmp_path / label).write_bytes(mbox(mail))
    spamnb("evaluate", "--spam", "spam", "--ham", "ham", "--scores", "s")
    assert (tmp_path / "s").read_text().split()[::2] == ["ham", "spam", "spam", "ham"]


@pytest.mark.parametrize("option", ["--report", "--scores"])
def test_an_output_replaces_one_of_its_kind_and_never_mail(spamnb, index, tmp_path, option):
    for _ in range(2):
        spamnb("evaluate", "--index", index, option, "output")
    for name in ("0.eml", "index"):
        before = (tmp_path / name).read_bytes()
        done = spamnb("evaluate", "--index", index, option, name, status=3)
        assert "exists and is not" in done.stderr
        assert (tmp_path / name).read_bytes() == before


def test_it_says_how_much_wanted_mail_would_be_junked(spamnb, model, tmp_path):
    with ordinary(model=model):
        before = records(model)
    ham = (
        written("ham-people")[:80]
        + written("ham-accounts")[:3]
        + [b"Cc: x@example.org\n" + written("ham-people")[0]]
    )
    (tmp_path / "ham").write_bytes(mbox(ham))
    (tmp_path / "spam").write_bytes(mbox(written("spam-notices")[:80]))
    senders = {re.search(rb"From: .*?([\w.-]+@[\w.-]+)", raw)[1] for raw in ham}
    command = "evaluate", "--ham", "ham", "--spam", "spam"
    safe, bare = (
        json.loads(spamnb(*command, "--json", *flags).stdout)["risk"]
        for flags in ([], ["--no-starter", "--spam-threshold", "0.8"])
    )
    assert safe["first_messages"]["messages"] == len(senders) < len(ham)
    assert safe["first_messages"]["junked"] < bare["first_messages"]["junked"]
    for name in ("everyday_by_your_model", "everyday_after_this_mail"):
        assert safe[name]["share"] < 0.1 < 0.3 < bare[name]["share"]
    assert "Your first messages from a sender" in spamnb(*command).stdout
    assert "Everyday mail, by your model" in spamnb("evaluate").stdout
    assert records(model) == before
