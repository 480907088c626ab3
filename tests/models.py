"""Fixtures and checks for stored models, which hold on SQLite and on PostgreSQL alike."""

import os
import random
from contextlib import closing

import numpy as np
import pytest

from spamnb import SpamFilter
from spamnb.bayes.rows import split
from spamnb.filter.profile import boilerplate_of
from spamnb.filter.reading import features_of
from spamnb.mail.excerpt import Excerpt
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from tests.letters import letter, letters
from tests.postgresql import FOLDERS, Server

# Without its capabilities, root is bound by permissions as anyone is.
UNPRIVILEGED = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] if os.geteuid() == 0 else []
MAIL = letters("ham", 20) + letters("spam", 20)
LABELS = ["ham"] * 20 + ["spam"] * 20


@pytest.fixture(scope="module")
def server(program):
    with Server(program("initdb", *FOLDERS)) as running:
        yield running


@pytest.fixture
def url(server, tmp_path, monkeypatch):
    """An empty PostgreSQL database, and a host that has no counts for it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return server.new_database()


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, model, monkeypatch):
    """A model that does not exist yet, which commands use by default."""
    place = request.getfixturevalue("url") if request.param == "postgresql" else str(model)
    monkeypatch.setenv("SPAMNB_MODEL", place)
    return place


def train(location, messages=MAIL, labels=LABELS):
    with SpamFilter(location) as spam_filter:
        return spam_filter.partial_fit(messages, labels)


def noise(count, start=0):
    """Messages of 2.5 KB of words that never repeat, and their labels."""
    numbers = range(start, start + count)
    bodies = (random.Random(number).randbytes(1100).hex(" ", 4) for number in numbers)
    return list(map(letter, bodies)), [("ham", "spam")[number % 2] for number in numbers]


def snapshot_of(location):
    return open_database(location).snapshot


def records(location):
    with closing(open_database(location)) as database, (ledger := Ledger(database)).reading():
        return list(ledger.records())


def labels_in(location):
    return {record.identity: record.label for record in records(location)}


def set_writable(folder, writable):
    for path in folder.iterdir():
        path.chmod(0o600 if writable else 0o400)
    folder.chmod(0o700 if writable else 0o500)


def assert_is_the_sum(state, ledger):
    """The counts are those of the open ledger's messages, added up one by one."""
    counts, weights = np.zeros((1 << ledger.settings().table_bits, 2)), np.zeros(2)
    everything = list(ledger.records())
    with_excerpt = [record for record in everything if record.packed]
    excerpts = map(
        Excerpt.from_bytes, ledger.excerpts([record.identity for record in with_excerpt])
    )
    rows = features_of(excerpts, boilerplate_of(ledger.settings()))
    for record, features in zip(with_excerpt, split(rows), strict=True):
        np.add.at(counts[:, record.label], features % len(counts), record.weight)
        weights[record.label] += record.weight
    assert np.array_equal(state.table.counts, counts)
    assert np.array_equal(state.table.class_weights, weights)
    assert np.allclose(state.table.totals, [column.sum() for column in counts.T])
    fields = ["identity", "label", "origin", "low_margin", "weight", "as_of", "has_excerpt"]
    expected = [(*record[:5], record.as_of, bool(record.packed)) for record in everything]
    assert state.index.entries[fields].tolist() == expected
    assert state.tags.by_identity() == {
        each.identity: each.tags for each in everything if each.tags
    }
    assert ledger.database.query("SELECT COUNT(*) FROM excerpts") == [(len(with_excerpt),)]


def assert_sound(spam_filter):
    with spam_filter._model.reading() as state:
        assert_is_the_sum(state, spam_filter._model.ledger)


def assert_opens_sound(location):
    with SpamFilter(location) as spam_filter:
        assert_sound(spam_filter)
