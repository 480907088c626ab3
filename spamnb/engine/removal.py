"""Forgetting messages, and rebuilding a model from its ledger."""

from collections.abc import Callable, Sequence

import numpy as np

from spamnb.engine.reweighting import recover, weigh_all
from spamnb.engine.training import Trainer, training
from spamnb.store.replica import Replica

# Called after messages are removed or recounted, to update what is derived from them, such as a
# mail model's profile.
Refresh = Callable[[Trainer], None]


def forget(model: Replica, identities: Sequence[int], refresh: Refresh) -> list[bool]:
    """Remove messages and erase their text. Return which of them were there."""
    with model.reading():
        if not model.ledger.database.exists():
            return [False] * len(identities)
    with training(model) as trainer:
        places, found = trainer.state.index.find(np.array(identities, np.int64))
        places = np.unique(places[found])
        trainer.remove(places)
        if len(places):
            recover(trainer, len(places))
            refresh(trainer)
        # Erase even if nothing was found: an earlier attempt may have been killed before erasing.
        trainer.erase_afterwards()
    return found.tolist()


def rebuild(model: Replica, refresh: Refresh, **settings: object) -> None:
    """Count and weigh every message again, trusting nothing but the ledger."""
    with model.reading():
        model.ledger.must_exist()
    with training(model) as trainer:
        trainer.reset_weights(model.ledger.entries(), **settings)
        refresh(trainer)
        weigh_all(trainer, passes=3)
