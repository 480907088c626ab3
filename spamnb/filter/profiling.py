"""Keeping a model's profile up to date as it learns."""

import math
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from spamnb.filter.profile import Profile, boilerplate_of
from spamnb.filter.reading import excerpts_of
from spamnb.filter.weighing import weigh_all
from spamnb.store.index import Origin
from spamnb.store.replica import Change, Replica

SAMPLE_SIZE = 100  # of each class: this many of the newest, and as many at random
GROWTH = 1.2  # the profile is worked out again when a class has grown by this factor,
REVISIONS = 200  # and after this many writes


def update_if_due(model: Replica, change: Change, before: tuple[int, int]) -> None:
    """After learning. `before` is how many ham and spam the model had until then."""
    state = model.state
    has_grown = [*map(_size_class, before)] != [*map(_size_class, state.index.count())]
    if has_grown or state.revision.position % REVISIONS == 0:
        update(model, change)


def update(model: Replica, change: Change) -> None:
    """If the features have changed with the profile, all is counted and weighed again."""
    state, boilerplate = model.state, boilerplate_of(model.settings)
    profile = profile_of(model, state.index.entries)
    if profile.boilerplate == boilerplate:
        state.settings = replace(state.settings, profile=str(profile))
    else:
        model.recount(change, state.index.entries, profile=str(profile))
        weigh_all(model, change, passes=2)


def profile_of(model: Replica, entries: NDArray[Any]) -> Profile:
    """What a sample of these entries shows. They are in order of identity, which is random."""
    received = entries["held"] & (entries["origin"] != Origin.SENT)
    samples = []
    for spam in (False, True):
        members = (received & (entries["spam"] == spam)).nonzero()[0]
        newest = entries["as_of"][members].argsort(kind="stable")[-SAMPLE_SIZE:]
        chosen = sorted({*members[newest].tolist(), *members[:SAMPLE_SIZE].tolist()})
        samples.append(excerpts_of(model, entries["identity"][chosen].tolist()))
    return Profile.parse(model.state.settings.profile).updated(*samples)


def _size_class(count: int) -> int:
    return int(math.log(count, GROWTH)) if count else -1
