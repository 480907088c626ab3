import io
import math
from contextlib import closing

import numpy as np
import pytest

from spamnb import InputError, SpamFilter
from spamnb.filter.transfer import import_model
from spamnb.store.location import open_database
from spamnb.store.settings import Settings
from tests.filter.test_transfer import exported
from tests.models import MAIL, train
from tests.store.test_migration import old

__all__ = ["old"]

NO_NUMBERS = [math.nan, math.inf, True, "0.5", b"1", [1], 1j, 10**400]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("max_size", [*NO_NUMBERS, -math.inf, 1e8, 1e6 + 0.5, "100MB", -1]),
        ("spam_threshold", NO_NUMBERS),
        ("ham_threshold", NO_NUMBERS),
    ],
)
def test_a_setting_that_makes_no_sense_is_refused_and_not_stored(model, name, values):
    train(model)
    before = exported(model)
    with SpamFilter(model) as spam_filter:
        for value in values:
            with pytest.raises(InputError, match=r"size|threshold"):
                spam_filter.configure(**{name: value})
    assert exported(model) == before


@pytest.mark.parametrize("wrong", [{"sparse": 1}, {"profile": 7}, {"table_bits": 19.0}])
def test_each_setting_has_one_type(wrong):
    with pytest.raises(InputError, match="must be"):
        Settings(**wrong)


def test_numpys_numbers_are_numbers(model):
    with SpamFilter(model) as spam_filter:
        spam_filter.configure(max_size=np.int64(10**8), spam_threshold=np.float32(0.75))
    with SpamFilter(model) as spam_filter:
        settings = spam_filter.status().settings
    assert (settings.max_size, settings.spam_threshold) == (10**8, 0.75)


@pytest.mark.parametrize(("stored", "size"), [("Infinity", 10**18), ("100000000.0", 10**8)])
def test_a_size_that_format_1_let_in_still_opens_and_learns(old, stored, size):
    with closing(open_database(old)) as database, database.transaction(write=True):
        database.execute("INSERT INTO settings VALUES ('max_size', ?)", [(stored,)])
    assert import_model(None, io.BytesIO(exported(old))).new == 45
    with SpamFilter(old) as spam_filter:
        assert spam_filter.learn(MAIL[0], "ham") == "new"
        assert spam_filter.status().settings.max_size == size
