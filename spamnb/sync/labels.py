"""What the model already holds about messages, which decides whether a folder may overrule it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamnb.filter.model import Model
from spamnb.store.roster import Origin


class Held(NamedTuple):
    spam: bool
    by_person: bool


def labels_of(model: Model, identities: Sequence[int]) -> dict[int, Held]:
    """The labels of those of these messages that were learnt."""
    roster = model.current().roster
    places, found = roster.find(np.array(identities, np.int64))
    rows = roster.entries[places[found]][["identity", "spam", "origin"]].tolist()
    return {identity: Held(spam, origin >= Origin.FOLDER) for identity, spam, origin in rows}


def times_labelled(model: Model) -> dict[int, int]:
    """When each learnt message got its present label, in whole seconds."""
    with model.reading() as state:
        times, _ = model.ledger.times_and_sizes()
        return dict(zip(state.roster.identities.tolist(), times.tolist(), strict=True))
