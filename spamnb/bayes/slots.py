"""Hashed features, in a table that has a row only for those that were seen."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.counts import CountTable
from spamnb.bayes.rows import Rows


class SlotMap:
    """The table's row for each slot of the hash. Row 0 stays empty, and stands for all others."""

    def __init__(self, rows: NDArray[Any]) -> None:
        self.rows = rows  # (slots,)

    @classmethod
    def empty(cls, slots: int) -> "SlotMap":
        return cls(np.zeros(slots, np.int32))

    def widen(self, slots: int) -> None:
        if slots > len(self.rows):
            self.rows = np.pad(self.rows, (0, slots - len(self.rows)))

    def locate(self, slots: Rows) -> Rows:
        return Rows(slots.starts, self.rows.take(slots.columns))

    def unseen(self, slots: Rows) -> NDArray[Any]:
        """The distinct slots among these that have no row yet."""
        new = slots.columns[self.rows.take(slots.columns) == 0]
        new.sort()
        return new[np.append(True, new[1:] != new[:-1])[: len(new)]]

    def assign(self, slots: Rows, table: CountTable) -> None:
        """Give each of these slots a row, and let the table grow to hold them."""
        new = self.unseen(slots)
        self.rows[new] = np.arange(table.features, table.features + len(new))
        table.grow(table.features + len(new))

    def compact(self, table: CountTable) -> CountTable:
        """The table without its empty rows, which would show what it has forgotten."""
        kept = np.asarray(table.counts.any(axis=1))
        kept[0] = True
        self.rows = ((kept.cumsum() - 1) * kept).astype(np.int32).take(self.rows)
        return table.keep(kept.nonzero()[0])
