"""Keeping a model's `Profile`, the user's own addresses, servers and footers, up to date."""

import math
from typing import Any

from numpy.typing import NDArray

from spamnb.engine.reweighting import weigh_all
from spamnb.engine.training import Trainer
from spamnb.filter.labels import HAM, SPAM
from spamnb.filter.profile import Profile, boilerplate_of
from spamnb.filter.reading import excerpts_of
from spamnb.mail.excerpt import Excerpt
from spamnb.store.index import Origin
from spamnb.store.replica import Replica

SAMPLE_SIZE = 100  # of each class: this many of the newest, and as many at random
GROWTH = 1.2  # the profile is worked out again when a class has grown by this factor,
REVISIONS = 200  # and after this many writes


def update_if_due(trainer: Trainer, before: list[int]) -> None:
    """After training. `before` is how many ham and spam the model had until then."""
    state = trainer.state
    has_grown = [*map(_size_class, before)] != [*map(_size_class, state.index.count())]
    if has_grown or state.revision.position % REVISIONS == 0:
        update(trainer)


def update(trainer: Trainer) -> None:
    """Work out the profile again. If that changes the features, recount and weigh all messages."""
    profile = profile_of(trainer.model, trainer.state.index.entries)
    if profile.boilerplate == boilerplate_of(trainer.state.settings):
        trainer.configure(profile=str(profile))
    else:
        trainer.recount(profile=str(profile))
        weigh_all(trainer, passes=2)


def profile_of(model: Replica, entries: NDArray[Any]) -> Profile:
    """What a sample of these entries shows. They are in order of identity, which is random."""
    samples = [sample_of(model, entries, label) for label in (HAM, SPAM)]
    return Profile.parse(model.state.settings.profile).updated(*samples)


def sample_of(model: Replica, entries: NDArray[Any], label: int) -> list[Excerpt]:
    """Some received messages of one class. The ledger must be open."""
    received = entries["has_excerpt"] & (entries["origin"] != Origin.SENT)
    members = (received & (entries["label"] == label)).nonzero()[0]
    newest = entries["as_of"][members].argsort(kind="stable")[-SAMPLE_SIZE:]
    chosen = sorted({*members[newest].tolist(), *members[:SAMPLE_SIZE].tolist()})
    return excerpts_of(model, entries["identity"][chosen].tolist())


def _size_class(count: int) -> int:
    return int(math.log(count, GROWTH)) if count else -1
