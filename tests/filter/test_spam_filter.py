import email
import math
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb import InputError, ModelError, SpamFilter
from spamnb.filter.reading import as_bytes, read
from spamnb.mail.sources import read_source
from tests.letters import letter, letters, words

CORPORA = Path(__file__).parents[2] / "corpora"
HAM, SPAM = letters("ham", 60), letters("spam", 60)
NEW_HAM, NEW_SPAM = letters("ham", 20, 1000), letters("spam", 20, 1000)


def trained_filter(ham=HAM, spam=SPAM, **options):
    spam_filter = SpamFilter(**options)
    spam_filter.partial_fit([*ham, *spam], ["ham"] * len(ham) + ["spam"] * len(spam))
    return spam_filter


def labels(spam_filter, messages):
    return [verdict.label for verdict in spam_filter.classify_many(messages)]


def totals(spam_filter):
    status = spam_filter.status()
    return status.spam, status.ham


@pytest.fixture(scope="module")
def trained():
    """For tests that only classify."""
    return trained_filter()


@pytest.mark.parametrize("learner", ["weighted", "multinomial", "bernoulli", "complement"])
def test_each_learner_tells_new_mail_apart(learner):
    spam_filter = trained_filter(learner=learner)
    assert labels(spam_filter, NEW_HAM + NEW_SPAM) == ["ham"] * 20 + ["spam"] * 20


def test_learning_twice_changes_nothing_and_a_new_label_moves_the_message():
    spam_filter = SpamFilter()
    seen = [
        (spam_filter.learn(SPAM[0], label), totals(spam_filter))
        for label in ("spam", "spam", "ham", "ham")
    ]
    assert seen == [("new", (1, 0)), ("known", (1, 0)), ("relabelled", (0, 1)), ("known", (0, 1))]
    assert spam_filter.forget(SPAM[0])
    assert totals(spam_filter) == (0, 0)
    assert spam_filter.classify(SPAM[0]) == SpamFilter().classify(SPAM[0])
    assert not spam_filter.forget(SPAM[0])


def test_learning_known_mail_moves_no_score():
    spam_filter = trained_filter()
    before = spam_filter.classify_many(NEW_SPAM)
    assert set(spam_filter.partial_fit(SPAM, ["spam"] * 60)) == {"known"}
    assert spam_filter.classify_many(NEW_SPAM) == before


@pytest.mark.parametrize("size", [1, 1000])
@pytest.mark.parametrize("order", [("ham", "spam"), ("spam", "ham")])
def test_one_class_and_then_the_other_ends_well(order, size):
    spam_filter = SpamFilter(starter=False)
    for label, count in zip(order, (200, 50), strict=True):
        mail = letters(label, count)
        for start in range(0, count, size):
            some = mail[start : start + size]
            spam_filter.partial_fit(some, [label] * len(some))
    assert labels(spam_filter, NEW_HAM + NEW_SPAM) == ["ham"] * 20 + ["spam"] * 20


def test_the_program_never_overrules_a_person():
    spam_filter = trained_filter()
    spam_filter.learn(NEW_SPAM[0], "spam", by_person=False)
    assert spam_filter.learn(NEW_SPAM[0], "ham") == "relabelled"
    delivered_again = b"Received: by example.com\n" + NEW_SPAM[0]
    assert spam_filter.learn(delivered_again, "spam", by_person=False) == "known"
    assert spam_filter.classify(delivered_again).label == "ham"


@pytest.mark.parametrize("learner", ["weighted", "multinomial"])
def test_a_correction_is_heeded_against_fifty_similar_messages(learner):
    text = words("ham", 80, 7)
    *similar, marked, copy = (letter(f"{text} issue {n}", number=n) for n in range(52))
    spam_filter = trained_filter(HAM + similar, learner=learner)
    spam_filter.learn(marked, "spam")
    assert labels(spam_filter, [marked, copy, similar[0]]) == ["spam", "unsure", "ham"]
    spam_filter.partial_fit(letters("ham", 200, 2000), ["ham"] * 200)
    assert labels(spam_filter, [marked, copy]) == ["spam", "unsure"]


def test_corrections_that_agree_are_not_taken_for_noise():
    def newsletter(number):
        return letter(words("spam", 60, number) + " allotment society", "Allotment news", number=1)

    spam_filter = trained_filter()
    for number in range(500, 530):
        spam_filter.learn(newsletter(number), "ham")
    assert "spam" not in labels(spam_filter, map(newsletter, range(600, 610)))


@pytest.mark.parametrize("make", [SpamFilter, trained_filter])
def test_a_message_of_one_link_is_learnt(make):
    spam_filter = make()
    spam_filter.learn(letter("http://pay.example.net/zk/offer?id=1", number=1), "spam")
    assert labels(spam_filter, [letter("http://pay.example.net/zk/offer?id=2")]) == ["spam"]


def test_training_only_spam_loses_no_ham_and_no_catch():
    ham, spam = (
        [found.raw for found in read_source(str(CORPORA / "written" / name))]
        for name in ("ham.mbox", "spam.mbox")
    )
    untrained, spam_filter = SpamFilter(), trained_filter([], spam[:30])
    assert "spam" not in labels(spam_filter, ham)
    caught = labels(spam_filter, spam[30:]).count("spam")
    assert caught >= labels(untrained, spam[30:]).count("spam") > 0
    assert (spam_filter.status().starter, spam_filter.status().ham_needed) == (True, 40)


@pytest.mark.parametrize(("ham", "spam"), [([], []), (HAM, []), ([], SPAM)])
def test_without_both_classes_or_the_starter_it_is_unsure(ham, spam):
    spam_filter = trained_filter(ham, spam, starter=False)
    unlike_any = [found.raw for found in read_source(str(CORPORA / "samples"))]
    assert labels(spam_filter, unlike_any) == ["unsure"] * 3


def test_a_trained_model_takes_the_lead_from_the_starter(trained):
    assert not trained.status().starter
    assert set(labels(SpamFilter(), NEW_SPAM)) == {"spam"}
    assert set(labels(trained_filter(ham=SPAM, spam=HAM), NEW_SPAM)) == {"ham"}


def test_the_starter_returns_when_pruning_starves_a_class_and_training_mends_it():
    spam_filter = trained_filter()
    spam_filter.prune(older_than=timedelta(days=-1))
    spam_filter.partial_fit(letters("spam", 30, 100), ["spam"] * 30)
    assert spam_filter.status().starter
    assert "spam" not in labels(spam_filter, NEW_HAM)
    assert set(spam_filter.partial_fit(HAM + SPAM, ["ham"] * 60 + ["spam"] * 60)) == {"known"}
    assert not spam_filter.status().starter
    assert labels(spam_filter, NEW_HAM + NEW_SPAM) == ["ham"] * 20 + ["spam"] * 20


def test_spam_that_is_wrongly_taken_for_hidden_is_not_ham(trained):
    page = "<style>.a{display:none} p:has(b) .a{display:block}</style><p>agenda<b class=a>"
    raw = letter(page + words("spam", 40, 0), "minutes", fields="Content-Type: text/html\n")
    assert trained.classify(raw).label == "unsure"


def test_half_a_character_is_ordinary_input(trained):
    assert trained.classify("agenda \ud83d") == trained.classify("agenda \ufffd")


def test_far_more_spam_than_ham_loses_no_ham():
    spam_filter = trained_filter(letters("ham", 68), letters("spam", 2000))
    assert labels(spam_filter, NEW_HAM + NEW_SPAM) == ["ham"] * 20 + ["spam"] * 20


@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("text/plain", "{ham} {spam}"),
        ("text/plain", "{spam} {ham}"),
        ("text/html", '<div style="display:none">{ham}</div>{spam}'),
        (
            "multipart/alternative; boundary=b",
            "--b\n\n{ham}\n--b\nContent-Type: text/html\n\n{spam}\n--b--",
        ),
    ],
)
def test_innocent_words_do_not_make_spam_ham(trained, media_type, body):
    body = body.format(ham=words("ham", 500, 1), spam=words("spam", 120, 1))
    raw = letter(body, words("spam", 3, 1), fields=f"Content-Type: {media_type}\n")
    assert trained.classify(raw).label != "ham"


def test_a_message_that_is_not_read_whole_is_never_ham(trained):
    parts = f"--b\n\n{words('ham', 9, 0)}\n" * 3000
    raw = letter(parts, "agenda", fields="Content-Type: multipart/mixed; boundary=b\n")
    assert trained.classify(raw).label == "unsure"


def test_a_huge_attachment_does_not_hide_the_text(trained):
    attachment = "Content-Type: image/png\nContent-Transfer-Encoding: base64\n\n"
    attachment += ("QUJD" * 19 + "\n") * 400_000
    body = f"--b\n{attachment}--b\n\n{words('spam', 60, 0)}\n--b--"
    raw = letter(body, "cash", fields="Content-Type: multipart/mixed; boundary=b\n")
    assert trained.classify(raw).label == "spam"


def test_one_sentence_scores_the_same_in_two_charsets():
    def chinese(charset):
        return f"Content-Type: text/plain; charset={charset}\n\n恭喜您获得一等奖".encode(charset)

    spam_filter = SpamFilter()
    assert spam_filter.learn(chinese("utf-8"), "spam") == "new"
    assert labels(spam_filter, [chinese("gb18030")]) == ["spam"]


@pytest.mark.parametrize("kind", ["message/rfc822", "text/plain\nContent-Disposition: attachment"])
def test_spam_between_attachments_of_ham_is_not_ham(trained, kind):
    attached = [b"Content-Type: %b\n\n%b" % (kind.encode(), raw) for raw in letters("ham", 60, 500)]
    parts = [*attached[:20], b"\n" + words("spam", 80, 7).encode(), *attached[20:]]
    body = b"".join(b"--b\n%b\n" % part for part in parts).decode()
    raw = letter(body, fields="Content-Type: multipart/mixed; boundary=b\n")
    assert trained.classify(raw).label != "ham"


@pytest.mark.parametrize("count", [100, 1000])
def test_spam_under_a_header_full_of_ham_is_not_ham(count):
    def fields(seed, count):
        return "".join(f"X-Route: {words('ham', 6, (seed, line))}\n" for line in range(count))

    ham = [letter(words("ham", 20, seed), fields=fields(seed, 20)) for seed in range(60)]
    raw = letter(words("spam", 20, 7), fields=fields(99, count))
    assert trained_filter(ham).classify(raw).label != "ham"


def test_bytes_str_and_message_are_one_message(trained):
    raw = letter("Café agenda", "Déjà vu")
    forms = [raw, raw.decode(), email.message_from_bytes(raw), bytearray(raw)]
    forms.append(email.message_from_string(raw.decode()))
    assert len(set(trained.classify_many(forms))) == 1
    assert SpamFilter().partial_fit(forms, ["ham"] * 5) == ["new"] + ["known"] * 4


@pytest.mark.parametrize("field", ["text/plain; charset=KOI8-R", 'text/html;\n\tcharset="koi8-r"'])
def test_a_str_that_declares_a_charset_is_the_message_in_that_charset(field):
    text = f"Subject: Hello\nContent-Type: {field}\n\nВы выиграли приз"
    assert read([as_bytes(text)]).excerpts[0].text.decode() == "Вы выиграли приз"
    assert read([as_bytes(text.replace("Hello", "Ура"))]).excerpts[0].subject.decode() == "Ура"
    assert SpamFilter().partial_fit([text, text.encode("koi8-r")], ["spam"] * 2) == ["new", "known"]


@given(st.lists(st.sampled_from(NEW_HAM + NEW_SPAM + SPAM) | st.binary(), max_size=12))
def test_a_batch_scores_as_its_messages_do_singly(trained, messages):
    verdicts = trained.classify_many(messages)
    assert verdicts == [trained.classify(message) for message in messages]
    for verdict in verdicts:
        assert verdict.probability == pytest.approx(1 / (1 + math.exp(-verdict.log_odds)))


def test_workers_give_the_same_verdicts_in_the_same_order(trained):
    mail = letters("ham", 500) + letters("spam", 500)
    assert trained_filter(workers=2).classify_many(mail) == trained.classify_many(mail)


def test_threads_can_share_a_filter():
    spam_filter = trained_filter()

    def use(raw):
        spam_filter.learn(raw, "spam")
        return spam_filter.classify(NEW_HAM[0]).label

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(use, letters("spam", 40, 100))) == {"ham"}
    assert totals(spam_filter) == (100, 60)


def test_thresholds_come_from_the_argument_and_then_the_model(model):
    with trained_filter(model=model) as spam_filter:
        spam_filter.configure(spam_threshold=1 - 1e-15)
        assert spam_filter.classify(NEW_SPAM[0]).label == "unsure"
    assert SpamFilter(model).classify(NEW_SPAM[0]).label == "unsure"
    assert SpamFilter(model, spam_threshold=0.5).classify(NEW_SPAM[0]).label == "spam"


def test_a_model_keeps_its_learner_until_it_is_rebuilt(model):
    trained_filter(model=model, learner="multinomial").close()
    with pytest.raises(InputError, match="rebuild --learner weighted"):
        SpamFilter(model, learner="weighted")
    with SpamFilter(model) as spam_filter:
        spam_filter.rebuild("weighted")
        assert labels(spam_filter, NEW_HAM + NEW_SPAM) == ["ham"] * 20 + ["spam"] * 20


@pytest.mark.parametrize(
    ("messages", "given", "complaint"),
    [
        (HAM[:2], ["ham", "junk"], "not 'junk'"),
        (HAM[:2], ["ham"], "2 messages but 1 labels"),
        ([HAM[0], None], ["ham", "ham"], "not NoneType"),
        (HAM[0], ["ham"], "put a single one in a list"),
    ],
)
def test_a_bad_batch_is_refused_whole(messages, given, complaint):
    spam_filter = SpamFilter()
    with pytest.raises(InputError, match=complaint):
        spam_filter.partial_fit(messages, given)
    assert totals(spam_filter) == (0, 0)


def test_a_closed_filter_gives_no_verdict():
    with trained_filter() as spam_filter:
        pass
    with pytest.raises(ModelError, match="closed"):
        spam_filter.classify(SPAM[0])


@pytest.mark.parametrize(
    "options", [{}, {"learner": "bernoulli"}, {"ham": HAM[:5]}, {"ham": [], "starter": False}]
)
def test_an_explanation_adds_up_to_the_score(options):
    spam_filter = trained_filter(**options)
    for raw in (NEW_SPAM[0], SPAM[0], letter("Ünï 免费 <b>x</b> http://example.org/a"), b""):
        explanation = spam_filter.explain(raw)
        assert explanation.verdict == spam_filter.classify(raw)
        total = sum(clue.log_odds for clue in explanation.clues)
        assert total == pytest.approx(explanation.verdict.log_odds)


def test_an_explanation_names_the_word_the_field_the_link_and_the_learnt_message():
    spam_filter = trained_filter()
    raw = letter("Zorblax! http://pay.example.net/x", "Offer", sender="deals@shop.example")
    spam_filter.learn(raw.replace(b"Offer", b"Last offer"), "spam")
    explanation = spam_filter.explain(raw)
    towards_spam = {(clue.kind, clue.text) for clue in explanation.clues if clue.log_odds > 0}
    assert towards_spam >= {
        ("word", "zorblax"),
        ("field", "From: deals@shop.example"),
        ("link", "pay.example.net/x"),
    }
    assert explanation.precedents[0].subject == "Last offer"


def test_a_model_that_others_may_read_shows_no_learnt_message(model):
    trained_filter(model=model).close()
    assert SpamFilter(model).explain(NEW_SPAM[0]).precedents
    (model / "ledger.sqlite").chmod(0o644)
    assert not SpamFilter(model).explain(NEW_SPAM[0]).precedents


def test_a_data_frame_is_not_taken_for_its_column_names():
    frame = pytest.importorskip("pandas").DataFrame({"text": ["Claim your prize", "Lunch?"]})
    with SpamFilter() as spam_filter:
        for call in (
            spam_filter.classify_many,
            spam_filter.forget_many,
            spam_filter.learn_unlabelled,
            lambda table: spam_filter.partial_fit(table, ["spam"]),
            lambda table: spam_filter.partial_fit(["Hi"], table.rename(columns={"text": "spam"})),
        ):
            with pytest.raises(InputError, match="not a table"):
                call(frame)
        assert len(spam_filter.classify_many(frame["text"])) == 2
