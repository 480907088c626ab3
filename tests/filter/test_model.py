import shutil
from datetime import timedelta

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from spamnb import ModelError, SpamFilter
from spamnb.filter.reading import read
from spamnb.store import snapshot
from spamnb.store.index import Origin
from spamnb.store.ledger import Ledger
from spamnb.text.hashing import VERSION
from tests.letters import letters
from tests.models import (
    MAIL,
    assert_is_the_sum,
    assert_opens_sound,
    assert_sound,
    labels_in,
    noise,
    records,
    snapshot_of,
    train,
)

POOL = letters("ham", 4) + letters("spam", 4)
SOME = st.lists(st.sampled_from(POOL), min_size=1, max_size=4)
LEARN = st.tuples(st.just("learn"), SOME, st.sampled_from(["ham", "spam"]), st.booleans())
ACTION = st.one_of(
    LEARN,
    LEARN.map(tuple),
    st.tuples(st.just("forget"), SOME),
    st.tuples(st.just("prune"), st.sampled_from([(600_000, None), (None, timedelta(-1))])),
    st.tuples(st.just("rebuild"), st.sampled_from([None, "weighted", "bernoulli"])),
)


def act(spam_filter, expected, action):
    """Do it to the filter, and to a dictionary from identity to (spam, by a person)."""
    match action:
        case "learn", messages, label, person:
            spam_filter.partial_fit(messages, [label] * len(messages), by_person=person)
            for identity in read(messages).identities.tolist():
                if person or not expected.get(identity, (None, False))[1]:
                    expected[identity] = (label == "spam", person)
        case "forget", messages:
            spam_filter.forget_many(messages)
            for identity in read(messages).identities.tolist():
                expected.pop(identity, None)
        case "prune", limits:
            spam_filter.prune(*limits)
        case "rebuild", learner:
            spam_filter.rebuild(learner)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 1), ACTION, st.booleans()), min_size=5, max_size=12))
def test_any_sequence_of_changes_leaves_all_counts_equal_to_the_ledgers_sum(
    location, model, request, turns
):
    if location == str(model):
        shutil.rmtree(model, ignore_errors=True)
    else:
        location = request.getfixturevalue("server").new_database()
    expected = {}
    with SpamFilter(location) as one, SpamFilter(location) as two, SpamFilter(location) as reader:
        one.configure(max_size=3_000_000)
        for who, action, reader_looks in turns:
            writer = (one, two)[who]
            act(writer, expected, action)
            assert_sound(writer)
            if reader_looks:
                assert_sound(reader)
        assert {
            each.identity: (each.label, each.origin == Origin.PERSON) for each in records(location)
        } == expected
        assert_sound(reader)
        with reader._model.reading():
            stored = snapshot.load(snapshot_of(location), VERSION)
            assert stored.revision in reader._model.ledger.revisions
            if stored.revision == reader._model.revision:
                assert_is_the_sum(stored, reader._model.ledger)
    assert_opens_sound(location)  # the snapshot, with the revisions since


@pytest.mark.parametrize("error", [ModelError("the disk is full"), KeyboardInterrupt()])
def test_a_transaction_that_fails_leaves_no_trace_in_the_counts(location, monkeypatch, error):
    def fail(*_):
        raise error

    train(location)
    before = records(location)
    with SpamFilter(location) as spam_filter:
        verdict = spam_filter.classify(noise(1)[0][0])
        with monkeypatch.context() as patch:
            patch.setattr(Ledger, "put", fail)
            with pytest.raises(type(error)):
                spam_filter.partial_fit(*noise(10))
        assert spam_filter.classify(noise(1)[0][0]) == verdict
        assert_sound(spam_filter)
    assert records(location) == before


def test_after_a_failure_a_filter_does_not_settle_for_an_older_snapshot(model, monkeypatch):
    train(model)
    with SpamFilter(model) as spam_filter:
        spam_filter.rebuild()
        [late], _ = noise(1)
        spam_filter.classify(late)
        spam_filter.learn(late, "spam")
        monkeypatch.setattr(Ledger, "put", None)
        with pytest.raises(TypeError):
            spam_filter.learn(late, "ham")
        with SpamFilter(model) as other:
            assert spam_filter.classify(late) == other.classify(late)


def test_learning_what_is_known_writes_nothing(location):
    train(location)
    with SpamFilter(location) as spam_filter:
        revision = spam_filter._model.revision
        assert spam_filter.learn(MAIL[0], "ham") == "known"
        assert spam_filter._model.revision == revision


def test_a_reader_follows_settings_and_a_table_that_grows(location):
    train(location)
    with SpamFilter(location) as reader, SpamFilter(location) as writer:
        slots = reader._model.state.table.features
        writer.configure(spam_threshold=0.75)
        writer.partial_fit([f"note {number}" for number in range(2100)], ["ham", "spam"] * 1050)
        assert reader.status().settings.spam_threshold == 0.75
        assert reader._model.state.table.features > slots
        assert_sound(reader)
    assert len(labels_in(location)) == 2140
