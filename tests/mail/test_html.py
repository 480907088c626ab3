import pytest
from selectolax.lexbor import LexborHTMLParser

from spamnb.mail.html.page import read_html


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
        'a<b c=d="e>f">g',
        "<style>a</styles>b</style/>c&#0000000000000000000000000000000000000000065;",
        "a<!-- never closed <p>b",
    ],
)
def test_the_text_is_what_a_browsers_parser_finds(source):
    tree = LexborHTMLParser(source)
    tree.strip_tags(["style", "script", "title"])
    assert shown(source) == " ".join(tree.text().split())


def test_blocks_part_words_and_inline_tags_do_not():
    assert shown("<td>Vi<b>ag</b>ra</td><td>now<br>here") == "Viagra now here"


def test_links_are_found():
    page = read_html(b'<a href="https://Example.org/pay">bank</a><img src=http://example.net/i>')
    assert page.links == [b"://example.org/pay", b"://example.net/i"]


@pytest.mark.parametrize(
    "attribute",
    [
        'href="https&#58;&#47;&#47;example.org/pay"',
        "href=https&colon;&sol;&sol;example&period;org/pay",
        'href="ht\ntps:/\t/exam\nple.org/pay"',
        r'href="https:\\example.org\pay"',
        'href="https:example.org/pay"',
        'href = " //example.org/pay"',
        'href="https://%65xample%2Eorg/pay"',
    ],
)
def test_a_link_leads_where_a_browser_would_go(attribute):
    assert read_html(f"<a {attribute}>bank</a>".encode()).links == [b"://example.org/pay"]
