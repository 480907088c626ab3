"""In each page, the word SEEN can be read in a browser, and the word GONE cannot."""

import re
import subprocess
import sys
import time
import timeit

import pytest

from spamnb.mail.html.page import read_html

HIDING = [
    *("DISPLAY: none", "display:/* ; */none", r"d\69 splay:n\6f ne", "display&#58;none"),
    *("display:none!important;display:block", "display:none;display:nonsense"),
    *("content:';display:block;';display:none", "visibility:hidden", "visibility:collapse"),
    *("opacity:0.0", "opacity:.03", "opacity:2%", "filter:opacity(0)", "filter:blur(30px)"),
    *("font-size:0", "font-size: 1px", "font-size:.1em", "font-size:5%", "font-size:2pt"),
    *("font:1px/1px serif", "font-size:calc(10px - 9px)", "zoom:.01", "transform:scale(0)"),
    *("color:#FFFFFF", "color:#fefefe", "color:#f5f5f5", "color:snow", "color:rgb(99%,99%,99%)"),
    *("color:hsl(0,0%,99%)", "color:rgba(0,0,0,0.01)", "color:#0000", "color:transparent"),
    *("color:rgb(254 254 254)", "color:oklch(1 0 0)", "-webkit-text-fill-color:#fff"),
    *("color:#123;background:#112234", "background:black", "background:currentcolor"),
    *("--a:#fff;color:var(--a)", "color:var(--none,#fff)", "content-visibility:hidden"),
    "color:#036;background:linear-gradient(#036,#036)",
    *("height:0;overflow:hidden", "max-height:1px;overflow-y:hidden", "width:0;overflow:hidden"),
    *("line-height:0;overflow:hidden", "text-indent:-9999px", "margin-left:-200em"),
    *("position:absolute;left:-9999px", "position:fixed;top:-100vh", "float:left;margin:-9999px"),
    *("position:relative;right:9999px", "transform:translateX(-9999px)"),
    *("position:absolute;clip:rect(0,0,0,0)", "clip-path:inset(50%)", "clip-path:circle(0)"),
]
HIDING_SHEETS = [
    *(".a", "/* b */.a", "#b", "div.a", "body .a", "section>div", "p+section div", "p~* *"),
    *("[class]", "[id=b]", "[class^='a']", "div:first-child", "div:nth-child(2n+1)", ".x,.a"),
    *(":not(p,html,body)", ":is(.x,.a)", r".\61", ".a:not(:hover)", "div:last-of-type"),
    *(".a:not([title='('])", ".a:not([title='(b)'])"),
]
PAGES = [
    *(f'<div style="{style}">GONE</div><p>SEEN</p>' for style in HIDING),
    *(
        f"<style>{selector}{{display:none}}</style><p>SEEN</p>"
        "<section><div class='a c' id=b>GONE</div></section>"
        for selector in HIDING_SHEETS
    ),
    # Attributes and elements
    "<div hidden>GONE <div>GONE</div> GONE</div>SEEN",
    "<font color=fefefe>GONE</font>SEEN",
    "<body text=white>GONE<font color=black>SEEN",
    "<table bgcolor=navy><td><font color=#000081>GONE</font><font color=white>SEEN</table>",
    "<template>GONE</template><dialog>GONE</dialog><iframe>GONE</iframe>SEEN",
    "<details><summary>SEEN</summary>GONE</details><details open>SEEN</details>",
    "<textarea>SEEN</textarea><textarea hidden>GONE</textarea>",
    # The cascade
    "<style>#a{display:none}.b{display:block}</style><p id=a class=b>GONE<p class=b>SEEN",
    "<style>p{display:none}p{display:block}</style><p>SEEN",
    "<style>p{color:#fff!important}</style><p style=color:red>GONE</p>SEEN",
    "<style>p{color:#fff}</style><p style=color:red>SEEN<p>GONE",
    "<style>.a{color:#fff}</style><style>.b{background:#000}</style><p class='a b'>SEEN",
    "<style>:root{--a:#fff}p{color:var(--a)}</style><p>GONE</p>SEEN",
    "<style>div{& p{display:none}}</style><div><p>GONE</div><p>SEEN",
    "<style>a{content:'}'}p{display:none}</style><p>GONE</p>SEEN",
    "<style>@import url(a;b);<!-- p{display:none} --></style><p>GONE</p>SEEN",
    "<style>}p{display:none} a{};p{display:none}</style><p>SEEN",
    "<p style='display:none;display:\"var(\"'>GONE</p>SEEN",
    "<style>/* p{display:none} */ p:hover,p::after,.b p{display:none}</style><p>SEEN",
    "<style>p:not([a/*=b]){display:none}</style><p>SEEN",
    "<style>@media screen and (min-width:1px){p{display:none}}</style><p>GONE</p>SEEN",
    "<style>p{display:none}@media print{p{display:block}}</style><p>GONE</p>SEEN",
    "<style>@media print{.a{color:red}.b{display:none}}</style><p class=b>SEEN",
    "<style>@media (min-nonsense:1px){p{display:none}}</style><p>SEEN",
    "<style>@media print,{p{display:none}}</style><p>SEEN",
    "<style>@media (a:',all,'){p{display:none}}</style><p>SEEN",
    "<style>@media {p{display:none}}</style><p>GONE</p>SEEN",
    "<style media=print>p{display:none}</style><p>SEEN",
    "<style>body{color:#fff}</style>GONE<a href=#>SEEN</a>",
    "<p class=a>GONE</p>SEEN<style>.a{display:none",
    # Inheritance
    '<div style="color:#fff"><p><b>GONE</b><i style="color:#000">SEEN</i></div>',
    '<div style="font-size:0">GONE<p style="font-size:14px">SEEN<p style="font-size:2em">GONE',
    '<div style="font-size:0"><font size=3>SEEN</font></div>',
    '<p style="font-size:30%"><b style="font-size:30%">GONE</b></p>SEEN',
    '<p style="opacity:.2"><b style="opacity:.2">GONE</b></p>SEEN',
    '<p style="visibility:hidden">GONE<b style="visibility:visible">SEEN',
    '<p style="display:none"><b style="display:block">GONE</b></p>SEEN',
    '<div style="background:#000;color:#fff">SEEN<p style="background:#fff">GONE',
    # Where an element ends
    '<img style="display:none">SEEN',
    "<div><span hidden>GONE</div>SEEN",
    "<span hidden><div></span>GONE</div></span>SEEN",
    "<div hidden></b></p></table>GONE</div>SEEN",
    '<table><tr><td style="display:none">GONE<table><td>GONE</table><td>SEEN</table>',
    "<table hidden>SEEN<tr><b>SEEN</b><td>GONE</table>",
    "<td hidden>SEEN",
    "<ul><li hidden>GONE<ul><li>GONE</ul><li>SEEN</ul>",
    '<p style="display:none">GONE<p>SEEN',
    "<p><font color=white>GONE<p>GONE</font>SEEN",
    "<a hidden>GONE<a>SEEN",
    # Ordinary layout
    '<div style="line-height:0;overflow:hidden"><p style="line-height:1.4">SEEN</div>',
    '<div style="line-height:0;overflow:hidden"><table><td>SEEN</table></div>',
    '<div style="line-height:0;overflow:hidden"><p style="line-height:0">GONE</div>SEEN',
    '<p style="line-height:0;overflow:hidden;height:48px">SEEN',
    '<p style="line-height:0;overflow:hidden;padding:20px">SEEN',
    '<p style="height:0;padding-bottom:56%;overflow:hidden">SEEN',
    '<p style="height:0;padding:0 20px;overflow:hidden">GONE</p>SEEN',
    "<style>html{font-size:100px}</style><p style=font-size:.16rem>SEEN",
    "<style>html{font-size:1px}</style><p style=font-size:1rem>GONE<p style=font-size:16rem>SEEN",
    "<body style=font-size:1px><p style='font-size:calc(1rem - 2px)'>SEEN",
    '<div style="font-size:0"><table><td>SEEN</table></div>',
    '<p style="color:#fff;background:light-dark(#000,#111)">SEEN',
    '<p style="color:#fff;background-color:color-mix(in srgb,black,navy)">SEEN',
    '<p style="color:#fff;background:rgb(0 0 0 / 80%)">SEEN',
    '<p style="color:#fff;background:linear-gradient(#fff,light-dark(#000,#111))">SEEN',
    '<p style="background:#000;color:light-dark(#fff,#eee)">SEEN',
    '<p style="background:oklch(0.6 0.25 30);color:oklch(0.6 0.2 250)">SEEN',
    "<style>@supports (foo:bar){p{display:none}}</style><p>SEEN",
    "<style>p{display:none}@supports (display:grid){p{display:block}}</style><p>SEEN",
    "<style>p{display:block}@layer a{p{display:none}}</style><p>SEEN",
    "<style>p{display:none}:checked+p{display:block}</style>"
    "<input type=radio checked><p>SEEN</p><input type=radio><p>GONE",
    '<p style="opacity:0.9; overflow: hidden; font-size:0.9em">SEEN</p>',
    '<p title="a hidden gem" style="background-color:#fff">SEEN</p>',
    '<a title="display:none" href="#display:none">SEEN</a>',
    '<p style="-webkit-backface-visibility:hidden;display:none;display:block">SEEN</p>',
    "<STYLE>body{background:black}</STYLE><font color=white>SEEN</font>",
    '<p style="color:#bbb;font-size:9px">SEEN</p>',
    '<p style="color:#fff;background:linear-gradient(#036,#09c)">SEEN</p>',
    '<p style="color:#fff;text-shadow:0 0 2px #000">SEEN</p>',
    '<p style="color:transparent;background:red;-webkit-background-clip:text">SEEN</p>',
    '<p style="height:0">SEEN</p>',
    '<p style="left:-9999px;mso-hide:all">SEEN</p>',
    '<span style="height:0;overflow:hidden">SEEN</span>',
    '<table><td style="height:1px;overflow:hidden">SEEN</table>',
]
# These are seen on some screen, at some time, or once a picture is loaded.
SOMETIMES_SEEN = [
    "<style>p{display:none}@media (max-width:600px){p{display:block}}</style><p>SEEN",
    "<style>@media (max-width:600px){p{display:none}}</style><p>SEEN",
    "<style>@media only screen and (max-width:480px){.m{display:block!important;"
    "max-height:none!important}}</style>"
    "<p class=m style=display:none;max-height:0;overflow:hidden>SEEN",
    "<style>@media (prefers-color-scheme:dark){p{display:block!important}}</style><p hidden>SEEN",
    "<style>@media (prefers-color-scheme:dark){p{color:#fff}}</style><p>SEEN",
    "<style>[data-ogsc] p{color:#fff}</style><p>SEEN",
    '<table><td background="hero.png" style="color:#fff">SEEN</table>',
    '<p style="background:url(hero.png) #fff;color:#fff">SEEN',
    '<p style="opacity:0;animation:fade 1s forwards">SEEN',
]


@pytest.mark.parametrize("source", PAGES + SOMETIMES_SEEN)
def test_text_is_set_apart_if_and_only_if_a_reader_cannot_see_it(source):
    page = read_html(source.encode())
    assert re.findall(b"SEEN|GONE", page.shown) == [b"SEEN"] * source.count("SEEN")
    assert b"SEEN" not in page.hidden
    assert b"GONE" in page.hidden or "GONE" not in source or "<textarea" in source


@pytest.mark.parametrize("place", range(0, 41, 4))
def test_in_a_long_page_a_hidden_quarter_is_found_and_then_all_that_is_hidden(place):
    paragraphs = ["<p>SEEN</p>"] * 40
    paragraphs.insert(place, "<p style=color:#fff>" + "<b>GONE</b>" * 15 + "</p>")
    source = "<p>SEEN</p>" + "".join(paragraphs) + "<p hidden>GONE"
    assert b"GONE" not in read_html(source.encode()).shown


def test_in_a_long_page_hidden_opening_lines_and_hidden_letters_are_found():
    assert b"GONE" not in read_html(b"<p hidden>GONE" * 2 + b"<p>SEEN" * 200).shown
    assert b"x" not in read_html(b"Viagra and more <i hidden>x</i>" * 100).shown


def test_hidden_letters_do_not_part_a_word():
    assert read_html(b'Vi<i style="font-size:0">x</i>agra').shown == b"Viagra"


@pytest.mark.parametrize(
    "separator",
    [
        *("<br hidden>", "<br class=none>", "<input type=hidden>", "<img width=0 height=0>"),
        *('<div style="display:none"></div>', "<div hidden>x<p>y</div>", "<hr hidden><br hidden>"),
        *('<span style="display:none"> </span>', '<span style="font-size:0"> </span>'),
        *("<span hidden><br> <b></b> </span>", "<table hidden> <tr><td>x</table>"),
    ],
)
def test_a_hidden_separator_does_not_part_a_word(separator):
    sheet = "<style>.none{display:none}</style>" if "class" in separator else ""
    source = sheet + "<div>" + f"cl{separator}aim " * 20
    assert read_html(source.encode()).shown.split() == [b"claim"] * 20


@pytest.mark.parametrize(
    "source",
    [
        "your<br hidden><br>prize",
        "your<br hidden> <b>prize",
        'your<br style="visibility:hidden">prize',
        'your<span style="color:#fff"> </span>prize',
        'your<span style="font-size:0"><br></span>prize',
        'your<div style="height:0;overflow:hidden"></div>prize',
        "<p>your<div hidden></div>prize",
        "<div>your<span hidden></div>prize",
        "<div>your<p hidden><p></p>prize",
        '<p style="font-size:0"><font size=3>your</font> <font size=3>prize',
        "<style>@media (max-width:600px){br{display:none}}</style>your<br>prize",
        "<style>@media (min-width:600px){br{display:none}}</style>your<br>prize",
    ],
)
def test_a_separator_that_takes_room_parts_words(source):
    assert read_html(source.encode()).shown.split() == [b"your", b"prize"]


def test_hidden_text_has_the_words_that_it_would_show():
    assert read_html(b"<div hidden>Vi<b>ag</b>ra<p>now</div>a<i hidden>b").hidden == b"Viagra now b"


@pytest.mark.parametrize(
    "make",
    [
        lambda n: "<b style=color:red>a" * n + "</i>" * n,
        lambda n: "<p><b><i><u><s>" + "<p style=top:0>a" * n,
        lambda n: "<style>" + "i b b b b b{top:0}" * n + "</style><i></i>" + "<b>a" * n,
        lambda n: "<style>i~b~b~b~b{top:0}</style>" + "<b>a</b>" * n + "<i>",
        lambda n: "<style>" + "a{" * n + "(" * n + "'" * n + "/*" * n,
        lambda n: "<style>" + "a," * n + "a{" + "top:0;a{top:0}" * n + "</style><a>a",
        lambda n: "".join(f"<b style=--a{i}:var(--a{i - 1})var(--a{i - 1})>a" for i in range(n)),
        lambda n: "<style>p{" + "top:0;" * n + "a{}top:0;" * n + "}</style>" + "<p>a" * n,
        lambda n: "<body style=top:0>a" * n + "<table>" * n + "a<i>" * n,
        lambda n: "<a " + "href=&" * n + ">",
        lambda n: "a<br hidden>" * n + "<i hidden> <br>" * n + "</i>" * n + "a",
    ],
    ids=range(11),
)
def test_hostile_pages_take_linear_time(make):
    def seconds(size):
        # timeit turns off garbage collection, whose cost depends on the tests that ran before.
        source = make(size).encode()
        return min(
            timeit.repeat(lambda: read_html(source), timer=time.process_time, number=1, repeat=2)
        )

    # Quadratic time would be 64 times as long. The floor allows for caches that help a small page.
    assert seconds(16_000) < 24 * max(seconds(2000), 0.1)


def test_a_page_too_costly_to_style_is_not_whole():
    page = read_html(b"<style>" + b"i~b{top:0}" * 500 + b"</style>" + b"<b>a</b>" * 500 + b"<i>")
    assert (page.whole, page.shown.count(b"a")) == (False, 500)


@pytest.mark.parametrize(("css", "is_needed"), [("font:9px 'A';color:#123", False), (r"\61", True)])
def test_tinycss2_is_imported_only_for_css_that_needs_it(css, is_needed):
    code = (
        "import sys; from spamnb.mail.html.page import read_html;"
        "read_html(sys.argv[1].encode()); print('tinycss2' in sys.modules)"
    )
    command = [sys.executable, "-c", code, f"<style>p{{{css}}}</style><p>a"]
    assert subprocess.check_output(command, text=True).strip() == str(is_needed)
