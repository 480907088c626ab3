"""What every reader of texts is given, and what it yields."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from spamnb.text.documents import Text, is_empty
from spamnb.text.sources.columns import Columns


@dataclass(frozen=True)
class Layout:
    """How to read the sources. What is None is detected from their names and contents."""

    format: str | None = None
    header: bool | None = None
    encoding: str | None = None
    columns: Columns = field(default_factory=Columns)
    labelled: bool = False  # whether labels are needed
    trained_fields: tuple[str, ...] = ()  # those that the model knows; read wherever present
    # What was passed over or repaired, and how often. The readers add to it.
    notes: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True)
class Entry:
    origin: str  # such as `tickets.csv:12`
    text: Text
    label: str = ""
    id: str | None = None
    cells: Mapping[str, Any] | None = None  # its whole row or JSON object

    @property
    def prose(self) -> str:
        return self.text if isinstance(self.text, str) else self.text["text"]

    @property
    def is_empty(self) -> bool:
        return is_empty(self.text)
