import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from spamnb.text.tokenizer import tokenize, words


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't pay $5.50_now", ["don", "t", "pay", "5", "50_now"]),
        ("ПРИВЕТ,мир—«да»", ["привет", "мир", "да"]),
        ("cafe\u0301 CAFÉ", ["café", "café"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        ("𝐅𝐑𝐄𝐄 fr\u00adee fr\u200bee", ["free"] * 3),
        ("免费试用。好", ["免费", "费试", "试用", "好"]),
        ("新iPhone发布", ["新", "iphone", "发布"]),
        ("セール中", ["セー", "ール", "ル中"]),
        ("ฟรีนะ", ["ฟรี", "รีน", "นะ"]),
        ("무료 체험", ["무료", "체험"]),
        ("a\ud800b\0c … 🙂", ["a", "b", "c"]),
        ("", []),
    ],
)
def test_words_are_found_in_any_script(text, expected):
    assert words(text) == expected


@given(st.text(st.characters(codec="ascii")))
def test_ascii_words_are_those_of_the_standard_pattern(text):
    assert words(text) == re.findall(r"\w+", text.lower())


@given(st.lists(st.text() | st.text("ab 免费—\n")))
def test_a_batch_gives_each_text_the_words_that_it_has_alone(texts):
    tokens = tokenize(texts)
    found = [
        [tokens.terms[n] for n in tokens.numbers[tokens.texts == i]] for i in range(len(texts))
    ]
    assert found == list(map(words, texts))
