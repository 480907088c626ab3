import pytest
from selectolax.lexbor import LexborHTMLParser

from spamnb.mail.html import read_html


def shown(source):
    return " ".join(read_html(source.encode()).shown.decode().split())


@pytest.mark.parametrize(
    "source",
    [
        "a<!-- b -->c<!-->d<!--->e<!-- f --!>g",
        '<a title="<!--">one</a><a title="-->">two</a>',
        "<a title='1 > 0' x=\"'\">three</a> 1 < 2 <3",
        "<STYLE>p { color: red }</STYLE>a<script>'<p>'</script >b<title>c</title>",
        "<!DOCTYPE html><?xml x?>a&amp;b&#233;&#xe9;&eacute;&bogus;&lt",
        "a<b c",
        'a<b c=d"e>f',
        "a<!-- never closed <p>b",
    ],
)
def test_the_text_is_what_a_browsers_parser_finds(source):
    tree = LexborHTMLParser(source)
    tree.strip_tags(["style", "script", "title"])
    assert shown(source) == " ".join(tree.text().split())


def test_blocks_part_words_and_inline_tags_do_not():
    assert shown("<td>Vi<b>ag</b>ra</td><td>now<br>here") == "Viagra now here"


@pytest.mark.parametrize(
    "attributes",
    [
        'style="DISPLAY: none"',
        'style="visibility:hidden"',
        'style="opacity:0.0"',
        'style="font-size:0"',
        "style='font-size: 1px'",
        'style="color:#FFFFFF"',
        "hidden",
    ],
)
def test_hidden_text_is_set_apart(attributes):
    page = read_html(f"<div {attributes}>a <div>b</div> c</div>pills".encode())
    assert (page.shown.split(), page.hidden.split()) == ([b"pills"], [b"a", b"b", b"c"])


@pytest.mark.parametrize(
    "source",
    [
        '<div style="font-size:0"><p style="font-size:14px">seen</p></div>',
        '<td bgcolor="#000"><font color="white">seen</font></td>',
        '<p style="opacity:0.9; overflow: hidden; font-size:0.9em">seen</p>',
        '<p title="a hidden gem" style="background-color:#fff">seen</p>',
        '<img style="display:none">seen',
        '<p style="display:none">gone<p>seen',
    ],
)
def test_ordinary_layout_hides_nothing(source):
    assert shown(source) == "seen"


def test_links_are_found():
    page = read_html(b'<a href="https://Example.org/pay">bank</a><img src=http://example.net/i>')
    assert page.links == [b"://example.org/pay", b"://example.net/i"]
