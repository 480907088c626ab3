import sys

import numpy as np
import pytest
from selectolax.lexbor import LexborHTMLParser

from spamnb.errors import SpamnbError
from spamnb.evaluation.metrics import Run
from spamnb.evaluation.report import save_roc_plot, write_report

MARKUP = '</td><script>alert(1)</script><img src="//example.org/x">'


def run_of(is_spam):
    log_odds = np.linspace(-3, 3, len(is_spam))
    texts = [MARKUP] * len(is_spam)
    return Run('a "<b>', np.array(is_spam), log_odds, ["unsure"] * len(is_spam), texts, texts, 1)


def test_the_report_is_private_and_self_contained_and_mail_text_stays_text(tmp_path):
    path = tmp_path / "report.html"
    path.touch(mode=0o644)
    write_report(path, [run_of([True, False, True, False])])
    page = LexborHTMLParser(path.read_text(encoding="utf-8"))
    assert path.stat().st_mode & 0o777 == 0o600
    assert [node.attributes["src"][:5] for node in page.css("[src]")] == ["data:"] * 4
    assert not page.css("script, b, [href]")
    assert [cell.text() for cell in page.css(".mistakes td")].count(MARKUP) == 4


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("is_spam", [[], [True], [False, True]])
def test_a_tiny_run_still_gets_a_report(tmp_path, is_spam):
    write_report(tmp_path / "report.html", [run_of(is_spam)])
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 4


def test_the_roc_plot_is_saved_alone(tmp_path):
    save_roc_plot(tmp_path / "roc.svg", [run_of([False, True])])
    assert "Spam missed" in (tmp_path / "roc.svg").read_text(encoding="utf-8")


def test_without_matplotlib_the_error_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(SpamnbError, match=r"spamnb\[report\]"):
        write_report(tmp_path / "report.html", [run_of([True])])
    assert not (tmp_path / "report.html").exists()
