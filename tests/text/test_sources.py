import json

import pytest

from spamnb import InputError, LimitError
from spamnb.text.sources import read_texts, streams
from spamnb.text.sources.columns import Columns
from spamnb.text.sources.entries import Layout

REFUND, CRASH = "Where is my refund?", "The café app crashes"
BOTH = [("billing", REFUND), ("bug", CRASH)]


@pytest.fixture
def read(tmp_path):
    def entries(content, name="texts", labelled=True, columns=None, **layout):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        chosen = Layout(labelled=labelled, columns=Columns(**columns or {}), **layout)
        return list(read_texts(str(tmp_path / name), chosen))

    return entries


def pairs(entries):
    return [(entry.label, entry.text) for entry in entries]


@pytest.mark.parametrize(
    "content",
    [
        f"label,text\nbilling,{REFUND}\nbug,{CRASH}\n",
        f"Tickets of May\n\nID;Message;Team\r\n1;{REFUND};billing\r\n2; {CRASH} ;bug",
        f"billing\t{REFUND}\nbug\t{CRASH}\n",
        f'"{REFUND}",billing\r"{CRASH}",bug\r',
        f"label,text\nbilling,{REFUND}\nlabel,text\nbug,{CRASH}\n",
        f"label\ttext\nbilling\t{REFUND}\nbug\t{CRASH}\n".encode("utf-16"),
        f"\ufefflabel,text\nbilling,{REFUND}\nbug,The cafe\u0301 app\xa0crashes\n",
        f"__label__billing {REFUND}\n\n{CRASH} __label__bug\n",
        json.dumps({"text": REFUND, "label": "billing"})
        + "\n\n"
        + json.dumps({"label": ["bug"], "text": CRASH, "seen": 3}),
    ],
)
def test_every_format_is_told_from_its_content(read, content):
    assert pairs(read(content)) == BOTH


@pytest.mark.parametrize(("labelled", "labels"), [(True, ["bug", "sales"]), (False, ["", ""])])
def test_a_fasttext_file_is_detected_though_it_would_pass_for_csv(read, labelled, labels):
    content = "__label__bug Help, it crashes\n__label__sales Hello, what does it cost?\n"
    texts = ["Help, it crashes", "Hello, what does it cost?"]
    assert pairs(read(content, "train.txt", labelled)) == [*zip(labels, texts, strict=True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"team,priority,text\nbilling,low,{REFUND}\n", "'team', 'priority'; choose with --label"),
        (f"topic,urgent,text\nbilling,1,{REFUND}\n", "'topic', 'urgent'; choose with --label"),
        (f"label,subject,body\nbug,Hello,{CRASH}\n", "'subject', 'body'; choose with --text"),
        ("id,label,author\n1,bug,ann\n", "no column holds a text"),
        (f"id,text\n1,{REFUND}\n", "no column holds labels"),
        (f"Abteilung;Anfrage\nbilling;{REFUND}\nbug;{CRASH}\n", "line 1: cannot tell whether"),
        (f"label,text\nbug,{CRASH}\nbug,Hello, again\n", "line 3: expected 2 cells, found 3"),
        (f"label,text,text\nbug,{CRASH},a\n", "names 2 columns 'text'"),
        (f"label,text\nbug,{CRASH}\nTotal,1\n", "line 3: this looks like units or totals"),
        (f"label,text\nbug,a\nbug,{CRASH}\n".encode("cp1252"), "line 3: not UTF-8.*--encoding"),
        (b"PK\x03\x04\x00\x00", "not a text file"),
        ("__label__a b\n__label__a __label__b c\n", "line 2 has several labels"),
        ('{"text": "a", "label": ["b", "c"]}', "line 1 has several labels"),
        ('{"text": "a", "label": "b"}\n{"text": ', "line 2 is not a JSON object"),
        ('{"text": "a", "label": "b"}\n{"body": "a", "label": "b"}', "line 2 has no 'text'"),
        ('[{"text": "a", "label": "b"}]', "jq -c"),
    ],
)
def test_what_is_ambiguous_or_malformed_is_an_error_that_says_why(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_columns_are_named_or_numbered(read):
    content = f"No,Team,Priority,Subject,Body,Sent by\n7,bug,low,Help,{CRASH},ann\n"
    columns = {"text": ("subject", "5"), "label": "team", "id": "no", "fields": ("sent_by",)}
    [entry] = read(content, columns=columns)
    assert (entry.label, entry.id) == ("bug", "7")
    assert entry.text == {"text": f"Help\n{CRASH}", "Sent by": "ann"}
    with pytest.raises(InputError, match="no column 'Teem'; the columns are 'No', 'Team'"):
        read(content, columns={"label": "Teem"})
    with pytest.raises(InputError, match="'Team' is the label"):
        read(content, columns={"label": "team", "fields": ("team",)})


def test_a_first_row_is_data_if_its_label_recurs_though_it_is_a_usual_name(read):
    assert len(read("question\tWhy\nanswer\tBecause I can\nquestion\tWhy is that so\n")) == 3


def test_an_unknown_header_over_many_rows_is_not_learnt(read):
    content = "Team,How can we help\n" + "".join(f"bug,it fails on day {n}\n" for n in range(30))
    with pytest.raises(InputError, match="--header"):
        read(content)
    assert len(read(content, header=True)) == 30


def test_an_encoding_can_be_named(read):
    assert pairs(read(f"label,text\nbug,{CRASH}".encode("cp1252"), encoding="cp1252")) == BOTH[1:]


def test_without_labels_lines_are_texts_unless_the_first_is_a_header(read):
    def texts(content, **layout):
        return [entry.text for entry in read(content, labelled=False, **layout)]

    assert texts("Hello, question\n\na\u2028b, c") == ["Hello, question", "", "a\u2028b, c"]
    assert texts(f"id,text\n1,{REFUND}\n") == [REFUND]
    assert texts("one\ntwo\n", format="whole") == ["one\ntwo"]


def test_rows_and_line_numbers_carry_on_across_pieces(read, monkeypatch):
    monkeypatch.setattr(streams, "_PIECE_BYTES", 50)
    texts = [f'café {n},\r\nsaid "he"' for n in range(200)]
    rows = "".join('bug,"' + text.replace('"', '""') + '"\r\n' for text in texts)
    entries = read("label,text\r\n" + rows)
    assert [entry.text for entry in entries] == texts
    assert entries[-1].origin.endswith(":400")


def test_a_late_stray_quote_in_tsv_swallows_no_rows(read, monkeypatch):
    monkeypatch.setattr(streams, "_PIECE_BYTES", 60)
    rows = ['a\t"fine"'] * 20 + ['a\t"open', "b\tbetween", 'a\tclose"']
    assert len(read("\n".join(["label\ttext", *rows]))) == 23


def test_an_endless_line_is_refused(read, monkeypatch):
    monkeypatch.setattr(streams, "MAX_LINE", 100)
    with pytest.raises(LimitError, match="line 2 has more than 100"):
        read("a\n" + "b" * 200, labelled=False)


def test_a_folder_of_folders_comes_with_its_classes_mixed(tmp_path):
    for label in ("billing", "bug"):
        (tmp_path / label / "old").mkdir(parents=True)
        for n in range(10):
            (tmp_path / label / "old" / str(n)).write_text(f"{label} {n}")
    (tmp_path / "bug" / ".DS_Store").write_text("hidden")
    (tmp_path / "bug" / "shot.png").write_bytes(b"\x89PNG\0\0")
    (tmp_path / "bug" / "loop").symlink_to(tmp_path)
    layout = Layout(labelled=True)
    entries = list(read_texts(str(tmp_path), layout))
    assert sorted(pairs(entries)) == [
        (c, f"{c} {n}") for c in ("billing", "bug") for n in range(10)
    ]
    assert len({entry.label for entry in entries[:10]}) == 2
    assert layout.notes.total() == 1


@pytest.mark.parametrize("piece_bytes", [5, 1000])
def test_only_a_line_feed_ends_a_line_unless_a_file_has_none(read, monkeypatch, piece_bytes):
    monkeypatch.setattr(streams, "_PIECE_BYTES", piece_bytes)
    entries = read("a\nrefund\rplease now\r\nb", labelled=False)
    assert [entry.text for entry in entries] == ["a", "refund\rplease now", "b"]
    assert [entry.text for entry in read("a\rb\r", labelled=False)] == ["a", "b"]


@pytest.mark.parametrize("piece_bytes", [7, 1000])
@pytest.mark.parametrize(
    ("encoding", "bad"), [("utf-8-sig", b"\xe9 "), ("utf-16-be", b"\xdc\0"), ("utf-8", b"\xc3")]
)
def test_the_lines_before_a_bad_byte_are_read(tmp_path, monkeypatch, piece_bytes, encoding, bad):
    monkeypatch.setattr(streams, "_PIECE_BYTES", piece_bytes)
    mark = "\ufeff" if encoding == "utf-16-be" else ""
    (tmp_path / "a").write_bytes((mark + "café\n" * 9 + "x").encode(encoding) + bad)
    entries = read_texts(str(tmp_path / "a"), Layout())
    assert [next(entries).text for _ in range(9)] == ["café"] * 9
    with pytest.raises(InputError, match="line 10: not UTF"):
        next(entries)


def test_a_field_cannot_take_the_place_of_the_text(read):
    with pytest.raises(InputError, match="a field cannot be called 'text'"):
        read(f"label,body,Text\nbug,{CRASH},a\n", columns={"text": ("body",), "fields": ("Text",)})
