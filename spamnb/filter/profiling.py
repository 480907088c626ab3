"""Keeping a model's profile up to date as it learns."""

import math
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from spamnb.filter.model import Change, Model
from spamnb.filter.profile import Profile
from spamnb.filter.weighing import weigh_all
from spamnb.store.roster import Origin

SAMPLE_SIZE = 100  # of each class: this many of the newest, and as many at random
GROWTH = 1.2  # the profile is worked out again when a class has grown by this factor,
REVISIONS = 200  # and after this many writes


def update_if_due(model: Model, change: Change, before: tuple[int, int]) -> None:
    """After learning. `before` is how many ham and spam the model had until then."""
    state = model.state
    has_grown = [*map(_size_class, before)] != [*map(_size_class, state.roster.count())]
    if has_grown or state.stamp.position % REVISIONS == 0:
        update(model, change)


def update(model: Model, change: Change) -> None:
    """If the features have changed with the profile, all is counted and weighed again."""
    state, boilerplate = model.state, model.boilerplate
    profile = profile_of(model, state.roster.entries)
    if profile.boilerplate == boilerplate:
        state.settings = replace(state.settings, profile=str(profile))
    else:
        model.recount(change, state.roster.entries, profile=str(profile))
        weigh_all(model, change, passes=2)


def profile_of(model: Model, entries: NDArray[Any]) -> Profile:
    """What a sample of these entries shows. They are in order of identity, which is random."""
    received = entries["held"] & (entries["origin"] != Origin.SENT)
    samples = []
    for spam in (False, True):
        members = (received & (entries["spam"] == spam)).nonzero()[0]
        newest = entries["as_of"][members].argsort(kind="stable")[-SAMPLE_SIZE:]
        chosen = sorted({*members[newest].tolist(), *members[:SAMPLE_SIZE].tolist()})
        samples.append(model.excerpts(entries["identity"][chosen].tolist()))
    return Profile.parse(model.state.settings.profile).updated(*samples)


def _size_class(count: int) -> int:
    return int(math.log(count, GROWTH)) if count else -1
