import random

import pytest

from spamnb import SpamFilter
from spamnb.errors import InputError
from spamnb.filter import scoring, shards
from spamnb.filter.unlabelled import Inferred
from tests.junk import one_offs
from tests.letters import letter, letters, words

NEW_WORDS = {
    "ham": "sprint backlog standup roadmap retrospective milestone",
    "spam": "inheritance beneficiary barrister consignment diplomat fortune",
}


def with_new_words(label, count):
    """Mail that has the words of its class, and others that no labelled message has."""
    chance = random.Random(label)
    extras = (" ".join(chance.sample(NEW_WORDS[label].split(), 4)) for _ in range(count))
    return [
        letter(f"{words(label, 90, 500 + number)} {extra}", words(label, 3, number), number=number)
        for number, extra in enumerate(extras)
    ]


HAM, SPAM = with_new_words("ham", 150), with_new_words("spam", 100)


@pytest.fixture
def with_labels():
    with SpamFilter(starter=False) as spam_filter:
        for label in ("ham", "spam"):
            spam_filter.partial_fit(letters(label, 10), [label] * 10)
        yield spam_filter


def test_words_that_only_unlabelled_mail_has_come_to_tell_the_classes_apart(with_labels):
    def gap():
        ham, spam = with_labels.classify_many(letter(text) for text in NEW_WORDS.values())
        return spam.log_odds - ham.log_odds

    assert abs(gap()) < 0.1
    assert with_labels.learn_unlabelled(HAM + SPAM) == Inferred(spam=100, ham=150)
    assert gap() > 1


def test_inferred_labels_are_the_programs_and_do_not_retire_the_starter(with_labels):
    with_labels.learn_unlabelled(HAM + SPAM)
    status = with_labels.status()
    assert (status.ham, status.spam, status.by_program, status.ham_needed) == (160, 110, 250, 30)


def test_a_persons_label_outranks_an_inferred_one_before_or_after(with_labels):
    with_labels.learn(SPAM[0], "ham")
    assert with_labels.learn_unlabelled(HAM + SPAM).labelled == 1
    assert with_labels.learn(SPAM[1], "ham") == "relabelled"
    assert with_labels.learn_unlabelled(HAM + SPAM).labelled == 2
    assert [verdict.label for verdict in with_labels.classify_many(SPAM[:2])] == ["ham", "ham"]


def test_a_second_run_changes_nothing(with_labels):
    first = with_labels.learn_unlabelled(HAM + SPAM)
    verdicts = with_labels.classify_many(letters("spam", 5, start=50))
    assert with_labels.learn_unlabelled(SPAM + HAM) == first
    assert with_labels.classify_many(letters("spam", 5, start=50)) == verdicts


def test_the_programs_earlier_mistakes_are_revised_and_not_built_on(with_labels):
    with_labels.partial_fit(HAM[:140], ["spam"] * 140, by_person=False)
    assert with_labels.learn_unlabelled(HAM + SPAM) == Inferred(spam=100, ham=150, revised=140)
    assert with_labels.status().spam == 110


def test_an_earlier_guess_of_spam_is_withdrawn_when_nothing_bears_it_out(with_labels):
    with_labels.partial_fit(HAM[:5], ["spam"] * 5, by_person=False)
    assert with_labels.learn_unlabelled(HAM) == Inferred(undecided=150, revised=5)
    assert with_labels.status().spam == 10


@pytest.mark.parametrize("mail", [HAM, SPAM + HAM[:2], HAM[:1], SPAM[:1], []])
def test_mail_of_one_kind_is_not_split_in_two(with_labels, mail):
    assert with_labels.learn_unlabelled(mail) == Inferred(undecided=len(mail))
    assert with_labels.status().by_program == 0


def test_spam_that_only_the_program_vouches_for_makes_a_young_model_cautious(
    with_labels, monkeypatch
):
    def gain(doubt):
        monkeypatch.setattr(scoring, "INFERRED_DISCOUNT", doubt)
        return scoring.Scorer.of(with_labels._model.state).gain

    assert gain(0.7) == gain(0)
    novel = one_offs(200)
    with_labels.partial_fit(novel, ["spam"] * 200, by_person=False)
    assert 0.3 * gain(0) < gain(0.7) < 0.95 * gain(0)


def test_much_mail_is_dealt_into_fair_pools_however_it_was_ordered(with_labels, monkeypatch):
    monkeypatch.setattr(shards, "MAX_MESSAGES", 60)
    assert with_labels.learn_unlabelled(HAM + SPAM + SPAM) == Inferred(spam=100, ham=150)


@pytest.mark.parametrize(
    ("trained_on", "missing"),
    [([], "no ham and no spam"), (["ham"], "no spam"), (["spam"], "no ham")],
)
def test_both_classes_must_have_been_labelled_by_a_person(trained_on, missing):
    with SpamFilter() as spam_filter:
        spam_filter.partial_fit([HAM[0], SPAM[0]], ["ham", "spam"], by_person=False)
        for label in trained_on:
            spam_filter.learn(letters(label, 1)[0], label)
        with pytest.raises(InputError, match=f"holds {missing} that a person labelled"):
            spam_filter.learn_unlabelled(HAM + SPAM)


def test_one_label_of_each_class_and_mail_with_no_words_are_no_error():
    with SpamFilter(starter=False, learner="multinomial") as spam_filter:
        spam_filter.partial_fit([b"Subject: !\n\n!", b"Subject: ?\n\n?"], ["spam", "ham"])
        mail = [b"Subject: ! !\n\n!", b"Subject: ? ?\n\n?"]
        assert spam_filter.learn_unlabelled(mail) == Inferred(undecided=2)
