"""What the store needs to know about the kind of examples in a model: mail, or plain texts."""

from abc import ABC, abstractmethod
from typing import Any

from numpy.typing import NDArray

from spamnb.bayes.rows import Rows
from spamnb.store.settings import Settings


class Content(ABC):
    defaults = Settings()  # the settings of a new model
    has_sketches = False  # whether `add_sketches` does anything

    @abstractmethod
    def parse(self, excerpt: bytes) -> object:
        """Parse a stored excerpt. Raise `ValueError` if it is malformed."""

    @abstractmethod
    def features(self, excerpts: list[bytes], settings: Settings) -> Rows:
        """The features of stored excerpts."""

    def feature_settings(self, settings: Settings) -> object:
        """The part of the settings that the features depend on."""
        return None

    def add_sketches(self, entries: NDArray[Any], features: Rows) -> NDArray[Any]:
        """Fill in these index entries' `sketch`, `topic` and `everyday` from their features."""
        return entries

    def upgrade(self, replica: Any) -> None:
        """Fill a `Replica`'s empty state from a ledger of format 1, which only mail has."""
        raise NotImplementedError
