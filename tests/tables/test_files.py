import pytest

from spamnb import LimitError
from spamnb.tables import files, limits, training


@pytest.mark.parametrize(("kind", "fits"), [("ignore", True), ("categorical", False)])
def test_only_the_texts_of_columns_in_use_count_towards_the_limit(
    tmp_path, monkeypatch, kind, fits
):
    path = tmp_path / "t.csv"
    rows = (f"id{n},code{n},{'ab'[n % 2]},{n % 2}\n" for n in range(30))
    path.write_text("id,code,sky,y\n" + "".join(rows))
    monkeypatch.setattr(limits, "TEXTS", 10)
    table, options = files.read_table(path), training.Options("y", {"code": kind}, {}, 1.0)
    if fits:
        assert list(training.prepare(table, options).data.columns) == ["sky"]
    else:
        with pytest.raises(LimitError, match="more than 10 different texts"):
            training.prepare(table, options)
