"""Mail, as the content of a stored model."""

import os
from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.rows import Rows, select
from spamnb.filter.labels import SPAM
from spamnb.filter.profile import Boilerplate, boilerplate_of
from spamnb.filter.reading import features_of
from spamnb.filter.similar import topics_of
from spamnb.mail.excerpt import Excerpt
from spamnb.store.content import Content
from spamnb.store.ledger import Ledger
from spamnb.store.location import open_database
from spamnb.store.replica import Replica
from spamnb.store.settings import Settings
from spamnb.text.sketch import sketch


class MailContent(Content):
    has_sketches = True

    def parse(self, excerpt: bytes) -> Excerpt:
        return Excerpt.from_bytes(excerpt)

    def features(self, excerpts: list[bytes], settings: Settings) -> Rows:
        return features_of(map(Excerpt.from_bytes, excerpts), boilerplate_of(settings))

    def feature_settings(self, settings: Settings) -> Boilerplate:
        return boilerplate_of(settings)

    def add_sketches(self, entries: NDArray[Any], features: Rows) -> NDArray[Any]:
        entries["sketch"] = sketch(features)
        if spam := (entries["label"] == SPAM).nonzero()[0].tolist():
            entries["topic"][spam], entries["everyday"][spam] = topics_of(select(features, spam))
        return entries

    def upgrade(self, replica: Replica) -> None:
        from spamnb.filter.upgrade import upgrade

        upgrade(replica)


def open_mail_model(location: str | os.PathLike[str] | None) -> Replica:
    return Replica(Ledger(open_database(location)), MailContent())
