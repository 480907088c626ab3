import pytest

from spamnb.errors import InputError
from spamnb.mail.sources.labelled import Labelled, merge_by_date, read_csv, read_index
from spamnb.mail.sources.messages import Unreadable


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(tmp_path / name)

    return write


@pytest.mark.parametrize(
    "index",
    [
        "spam ../data/a b\nham ../data/c\n",
        '\ufeff# mine\r\n\r\n SPAM\t"../data/a b" \r\nHam,../data/c',
    ],
)
def test_an_index_names_messages_relative_to_itself(write, index):
    write("data/a b", "one"), write("data/c", "two")
    items = read_index(write("full/index", index))
    assert [(item.raw, item.label) for item in items] == [(b"one", "spam"), (b"two", "ham")]


def test_a_file_missing_from_an_index_is_unreadable(write, tmp_path):
    [item] = read_index(write("index", "ham gone\n"))
    assert item == Unreadable(str(tmp_path / "gone"), "No such file or directory")


@pytest.mark.parametrize(("index", "cause"), [("ham a\nspma b\n", "line 2"), ("\n", "no messages")])
def test_a_bad_index_fails_before_any_message_is_given(write, index, cause):
    with pytest.raises(InputError, match=cause):
        read_index(write("index", index))


@pytest.mark.parametrize(
    "content",
    [
        "spam\tWin: cash, now\nham\tSee you\n",
        "Win: cash, now;SPAM\nSee you;Not spam\n",
        "ＳＰＡＭ\tWin: cash, now\nｈａｍ\tSee you\n",
        'label,text\n1,"Win: cash, now"\n0,See you\n',
        'text,spam\n"Win: cash, now",TRUE\nSee you,FALSE\n',
        'text,is_ham\n"Win: cash, now",0\nSee you,1\n',
        'My texts,\n,\nKlasse,Nachricht\nspam,"Win: cash, now"\nham,See you\n',
        ',label,text,label_num\n0,spam,"Win: cash, now",1\n1,ham,See you,0\n',
        'read,label,text\n0,1,"Win: cash, now"\n1,0,See you\n',
        'v1,v2,,,\r\nspam,Win: cash," now",,\r\nham,See you,,,\r\n',
    ],
)
def test_labelled_texts_are_read_in_any_usual_layout(write, content):
    items = read_csv(write("t.csv", content))
    assert [(item.label, item.raw.replace(b", ", b",")) for item in items] == [
        ("spam", b"\nWin: cash,now"),
        ("ham", b"\nSee you"),
    ]


def test_a_subject_column_is_part_of_the_text(write):
    [item] = read_csv(write("t.csv", "Subject,Message,Spam/Ham\nLunch,At one,ham\n"))
    assert item.raw == b"\nLunch\nAt one"


def test_a_byte_that_is_not_utf8_costs_only_its_character(write):
    path = write("t.csv", b"spam,Win \xa3100\n")
    assert list(read_csv(path)) == [Labelled(f"{path}:1", "\nWin \ufffd100".encode(), "spam")]


def test_bad_rows_are_named_by_their_line(write):
    path = write("t.csv", "spma,Win a prize\n\nham,\nham,Hello\n")
    assert list(read_csv(path)) == [
        Unreadable(f"{path}:1", "the label 'spma' is neither spam nor ham"),
        Unreadable(f"{path}:3", "the text is empty"),
        Labelled(f"{path}:4", b"\nHello", "ham"),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("cat,Miaow\ndog,Woof\n", "no column of labels"),
        ("1,0,Hello\n0,1,Bye\n", "several columns"),
        ("spam\nham\n", "no texts"),
    ],
)
def test_a_layout_that_is_not_clear_is_refused(write, content, cause):
    with pytest.raises(InputError, match=cause):
        read_csv(write("t.csv", content))


def test_mailboxes_are_merged_by_date():
    merged = [
        *merge_by_date(
            Labelled("-", b"Date: %d Jan 2020 10:00 +0000\n\n%d" % (day, day), label)
            for label, day in [("spam", 4), ("ham", 1), ("spam", 2), ("ham", 3)]
        )
    ]
    assert [item.raw[-1:] for item in merged] == [b"1", b"2", b"3", b"4"]
    assert [item.label for item in merged] == ["ham", "spam", "ham", "spam"]


def test_a_text_that_is_binary_data_is_unreadable(write):
    _, binary = read_csv(write("t.csv", "ham,Hello\nspam,a" + "\x01\x02" * 9))
    assert "binary data" in binary.reason
