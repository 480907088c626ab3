import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from spamnb.text.hashing import CONTEXT, Document, hash_features
from spamnb.text.sketch import differences, sketch
from tests.letters import words


def features(body="", title="", context=""):
    document = Document(title.encode(), body.encode(), context.encode())
    return set(hash_features([document]).columns.tolist())


def test_the_features_are_tokens_pairs_opening_tokens_and_stems():
    # buy, pills, ! and their two pairs, the three again as opening tokens, and the stem of pills
    assert len(features("buy pills!")) == 3 + 2 + 3 + 1


def test_case_accents_and_look_alikes_make_no_difference():
    assert features("Ｆr\u200bее 𝐕ÍAGRA") == features("free viagra")


def test_stray_marks_make_no_difference_in_text_that_was_stored_with_them():
    assert features("fr\u064bee vi\u0e31agra ꓑills") == features("free viagra pills")


def test_a_paraphrase_in_a_script_without_spaces_shares_features():
    first, second = features("恭喜您获得一等奖"), features("您已获得大奖")
    assert 4 <= len(first & second) < len(second)


def test_long_words_differ_by_their_endings():
    assert features("internationalise") != features("internationalize")


def test_the_context_shares_no_feature_with_the_text():
    assert max(features("example org", "example")) < CONTEXT <= min(features(context="example org"))


@given(st.lists(st.builds(Document, st.binary(), st.binary(), st.binary()), max_size=60))
def test_a_batch_has_the_features_of_its_documents(documents):
    batch = hash_features(documents)
    singly = [hash_features([document]).columns.tolist() for document in documents]
    assert batch.sizes.tolist() == [len(columns) for columns in singly]
    assert batch.columns.tolist() == [column for columns in singly for column in columns]


def test_sketches_estimate_the_share_of_common_features():
    text = words("ham", 300, 0)
    texts = [text, text[:900] + words("spam", 100, 0), words("spam", 300, 1)]
    sketches = sketch(hash_features([Document(b"", each.encode(), b"") for each in texts]))
    first, *_ = sets = [features(each) for each in texts]
    shares = [len(first & each) / len(first | each) for each in sets]
    np.testing.assert_allclose(1 - differences(sketches, sketches)[0] / 64, shares, atol=0.2)


def test_a_text_of_one_word_is_a_copy_of_nothing():
    sketches = sketch(hash_features([Document(b"", b"hi", b"from someone at example org")] * 2))
    assert differences(sketches, sketches).min() == 128
