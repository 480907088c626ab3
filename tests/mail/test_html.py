import pytest
from selectolax.lexbor import LexborHTMLParser

from spamnb.mail.html import read_html

STYLE = "<style>p,.gone{display:none}</style>"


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
        'style="height:0;overflow:hidden"',
        'style="color: transparent !important"',
        'class="x gone"',
    ],
)
def test_hidden_text_is_set_apart(attributes):
    page = read_html(f"{STYLE}<div {attributes}>a <div>b</div> c</div>pills".encode())
    assert (page.shown.split(), page.hidden.split()) == ([b"pills"], [b"a", b"b", b"c"])


@pytest.mark.parametrize(
    "source",
    [
        '<div style="font-size:0"><p style="font-size:14px">seen</p></div>',
        '<td bgcolor="#000"><font color="white">seen</font></td>',
        '<p style="opacity:0.9; overflow: hidden; font-size:0.9em">seen</p>',
        '<p title="a hidden gem" style="background-color:#fff">seen</p>',
        '<img style="display:none">seen',
        "<div><span hidden>gone</div>seen",
        '<table><tr><td style="display:none">gone<table><td>gone</table><td>seen</table>',
        "<ul><li hidden>gone<li>seen</ul>",
        '<a title="display:none" href="http://example.org/?display:none">seen</a>',
        '<p style="-webkit-backface-visibility:hidden;display:none;display:block">seen</p>',
        '<div style="font-size:0"><font size=3>seen</font></div>',
        "<STYLE>body{background:black}</STYLE><font color=white>seen</font>",
        "<style>@media print{.a{color:red}.b{display:none}}</style><p class=b>seen",
        "<template>gone</template>seen",
        '<p style="display:none">gone<p>seen',
    ],
)
def test_ordinary_layout_hides_nothing(source):
    assert shown(source) == "seen"


def test_links_are_found():
    page = read_html(b'<a href="https://Example.org/pay">bank</a><img src=http://example.net/i>')
    assert page.links == [b"://example.org/pay", b"://example.net/i"]
