import random

import pytest

from spamnb.filter.campaigns import Clustering, find_campaigns
from tests.junk import campaign, one_offs
from tests.letters import letter


def test_campaigns_of_very_different_sizes_are_found_among_one_offs():
    sizes = {"watches": 600, "pills": 40, "parcel": 8, "lottery": 3}
    mail = [(name, raw) for name, size in sizes.items() for raw in campaign(name, size)]
    mail += [(None, raw) for raw in one_offs(150)]
    random.Random(0).shuffle(mail)
    found = find_campaigns(raw for _, raw in mail)
    places = {
        name: [i for i, (own, _) in enumerate(mail) if own == name] for name in [*sizes, None]
    }
    for each, name in zip(found.campaigns, sizes, strict=True):
        assert set(each.members) <= set(places[name])
        assert len(each.members) >= 0.99 * sizes[name]
    assert set(places[None]) <= set(found.leftovers)
    members = [place for each in found.campaigns for place in each.members]
    assert sorted(members + found.leftovers) == list(range(len(mail)))


def test_a_folder_of_one_campaign_is_not_split():
    (found,) = find_campaigns(campaign("pills", 200)).campaigns
    assert found.members == list(range(200))


def test_many_small_campaigns_are_kept_apart():
    mail = [raw for number in range(150) for raw in campaign(f"offer {number}", 5)]
    found = find_campaigns(mail).campaigns
    assert [each.members for each in found] == [list(range(i, i + 5)) for i in range(0, 750, 5)]


def test_telling_words_are_those_that_other_mail_lacks():
    footer = "click unsubscribe"
    mail = [letter(f"replica watches 4711 {footer}", "")] * 5
    mail += [letter(f"customs parcel held {footer}", "")] * 4
    watches, parcel = find_campaigns(mail).campaigns
    assert set(watches.words[:2]) == {"replica", "watches"}
    assert set(parcel.words[:3]) == {"customs", "parcel", "held"}
    assert "4711" not in watches.words


def test_the_typical_subject_is_the_commonest():
    body = "your parcel is held at customs until you pay a small fee at the address below"
    mail = [letter(body, subject) for subject in ("Fee", "Parcel", "=?utf-8?q?Parcel?=", "Held")]
    assert find_campaigns(mail).campaigns[0].subject == "Parcel"


@pytest.mark.parametrize("mail", [[], [b"hello"], [b"\n"] * 4, campaign("pills", 2)])
def test_too_little_mail_is_left_over(mail):
    assert find_campaigns(mail) == Clustering([], list(range(len(mail))))


def test_one_shared_word_makes_no_campaign():
    mail = [letter(f"the a{i} b{i} c{i} d{i} e{i} f{i} g{i}", "") for i in range(20)]
    assert find_campaigns(mail).campaigns == []
