"""The mail that the user labelled, and a filter that is trained on that mail alone."""

from contextlib import closing
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.bayes.weighted import FOR_MAIL
from spamnb.errors import InputError
from spamnb.filter.blend import Blend
from spamnb.filter.labels import spam_among
from spamnb.filter.mail_content import open_mail_model
from spamnb.filter.profile import Boilerplate, boilerplate_of
from spamnb.filter.reader import PreparedBatch
from spamnb.filter.reading import Reading, excerpts_of
from spamnb.filter.training import LabelSource
from spamnb.mail.excerpt import Excerpt
from spamnb.store.index import Origin, weights_of
from spamnb.store.replica import Replica

MAX_LABELLED = 1000  # of each class


@dataclass(frozen=True)
class LabelledSet:
    """It excludes the program's own labels, so that its mistakes cannot reinforce themselves."""

    excerpts: list[Excerpt]
    spam: NDArray[Any]  # (messages,)
    blend: Blend  # of a filter that has learnt just these
    typical_ham: float  # the median leave-one-out evidence of the labelled ham
    typical_spam: float

    @classmethod
    def of(cls, model: Replica, starter: bool) -> Self:
        with model.reading() as state:
            entries = state.index.entries
            entries = entries[state.index.by_user() & entries["has_excerpt"]]
            classes = {"ham": entries[~spam_among(entries)], "spam": entries[spam_among(entries)]}
            if missing := [label for label, members in classes.items() if not len(members)]:
                raise InputError(
                    "unlabelled mail is sorted by its likeness to labelled mail, and the model "
                    f"holds no {' and no '.join(missing)} that a person labelled; "
                    "first train it on ten of each with `spamnb train --spam ... --ham ...`"
                )
            entries = np.sort(np.concatenate([each[:MAX_LABELLED] for each in classes.values()]))
            excerpts = excerpts_of(model, entries["identity"].tolist())
            spam, boilerplate = spam_among(entries), boilerplate_of(model.settings)
        reading = Reading.of_excerpts(entries["identity"], excerpts, boilerplate)
        with closing(open_mail_model(None)) as trained:
            LabelSource(trained, Origin.PERSON).train(
                PreparedBatch.of(reading).messages(), spam.tolist()
            )
            state, features = (
                trained.state,
                reading.without(boilerplate_of(trained.settings)).features,
            )
        own = weights_of(state.index.entries)
        _, margins = FOR_MAIL.weigh(state.table, state.locate(features), own)
        ham_margin, spam_margin = (max(np.median(margins[side]), 0.0) for side in (~spam, spam))
        return cls(excerpts, spam, Blend.of([state], starter), -ham_margin, spam_margin)

    @property
    def smaller_class(self) -> int:
        """The size of the smaller class."""
        return int(min(self.spam.sum(), (~self.spam).sum()))

    @property
    def boilerplate(self) -> Boilerplate:
        return boilerplate_of(self.blend.own.state.settings)

    def scores(self, features: Rows) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each message's log-odds, and its evidence: the same before calibration and starter."""
        return self.blend.log_odds(features), self.blend.own.evidence(features)
