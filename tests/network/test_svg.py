import re
from itertools import combinations, pairwise
from pathlib import Path
from xml.etree import ElementTree

import pytest

from spamnb import BayesianNetwork, LimitError
from spamnb.network import limits

SVG = "{http://www.w3.org/2000/svg}"


def boxes_of(picture):
    """{name: (left, top, right, bottom)}"""
    boxes = {}
    for group in ElementTree.fromstring(picture).findall(f"{SVG}g[@transform]"):
        x, y = map(float, re.findall(r"[-\d.]+", group.get("transform")))
        width, height = (float(group.findall(f"{SVG}rect")[1].get(k)) for k in ("width", "height"))
        boxes[group.find(f"{SVG}title").text] = x, y, x + width, y + height
    return boxes


def texts_of(picture):
    return [text.text for text in ElementTree.fromstring(picture).iter(f"{SVG}text")]


def test_each_state_has_its_posterior_and_evidence_is_marked(burglary):
    evidence = {"john": "yes", "mary": [1, 0]}
    picture = burglary.to_svg(evidence)
    assert texts_of(picture)[:5] == ["burglary", "yes", "28.4%", "no", "71.6%"]
    assert {"john (observed)", "mary (soft evidence)"} <= {*texts_of(picture)}
    rows = ElementTree.fromstring(picture).findall(f"{SVG}g/{SVG}g")
    bars = [[float(bar.get("width")) for bar in row.iter(f"{SVG}rect")] for row in rows]
    shares = [
        p for own in burglary.posteriors(burglary.states, evidence).values() for p in own.values()
    ]
    assert [bar / whole for whole, bar in bars] == pytest.approx(shares, abs=0.002)


def test_names_stay_text():
    names = [
        "<script>x()</script>",
        '"/><a href="x">',
        "&amp; ]]> {0}",
        "\0\x1b\u202e\ud800\uffff",
        "流量",
    ]
    picture = BayesianNetwork(dict.fromkeys(names, names), pairwise(names)).to_svg()
    tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(picture).iter()}
    assert tags == {"svg", "marker", "path", "rect", "g", "title", "text"}
    assert {*names[:3], r"\x00\x1b\u202e\ud800\uffff", "流量"} <= {*texts_of(picture)}
    assert picture.isascii()


def test_long_names_and_many_states_are_shortened():
    picture = BayesianNetwork({"n" * 500: range(100)}).to_svg()
    assert texts_of(picture)[0] == "n" * 27 + "…"
    assert texts_of(picture)[-2:] == ["(91 others)", "91.0%"]
    assert "n" * 500 in boxes_of(picture)


@pytest.mark.parametrize("seed", range(8))
def test_boxes_lie_apart_and_each_edge_runs_down_between_its_own_two(seed, random_network):
    net = random_network(seed, 3 * seed + 1)
    picture = net.to_svg()
    boxes, root = boxes_of(picture), ElementTree.fromstring(picture)
    for left, top, right, bottom in boxes.values():
        assert 0 < left < right < float(root.get("width"))
        assert 0 < top < bottom < float(root.get("height"))
    for a, b in combinations(boxes.values(), 2):
        assert a[2] < b[0] or b[2] < a[0] or a[3] < b[1] or b[3] < a[1]
    for (parent, child), path in zip(net.edges, root.findall(f"{SVG}g/{SVG}path"), strict=True):
        pairs = re.findall(r"([\d.]+) ([\d.]+)(?=V|$)", path.get("d"))
        first, *bends, last = [(float(x), float(y)) for x, y in pairs]
        assert boxes[parent][0] < first[0] < boxes[parent][2]
        assert boxes[child][0] < last[0] < boxes[child][2]
        assert first[1] == boxes[parent][3] < last[1] == boxes[child][1] - 7
        for x, y in bends:
            assert not any(b[0] <= x <= b[2] and b[1] <= y <= b[3] for b in boxes.values())


def test_a_picture_too_large_to_read_is_refused(pump, monkeypatch):
    monkeypatch.setattr(limits, "DRAWN", 10)
    with pytest.raises(LimitError, match="print DOT"):
        pump.to_svg()


def test_the_guide_shows_the_present_picture(pump):
    picture = pump.to_svg({"flow": "low", "vibration": "high", "temperature": [4, 1]})
    assert (Path(__file__).parents[2] / "docs/pump.svg").read_text() == picture
