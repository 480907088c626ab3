"""Sparse rows in plain numpy: importing scipy.sparse takes longer than classifying a message."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Rows:
    """Compressed sparse rows: row i holds the columns `columns[starts[i]:starts[i + 1]]`."""

    starts: NDArray[Any]  # (rows + 1,), from 0
    columns: NDArray[Any]  # (entries,)
    values: NDArray[Any] | None = None  # (entries,); None when every value is 1

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def sizes(self) -> NDArray[Any]:
        """The number of entries in each row."""
        return self.starts[1:] - self.starts[:-1]

    def sum(self, terms: NDArray[Any]) -> NDArray[Any]:
        """Add up one term an entry, times its value, by row: (entries, ...) to (rows, ...)."""
        if self.values is not None:
            terms = (terms.T * self.values).T
        sums = np.zeros((len(self), *terms.shape[1:]), terms.dtype)
        filled = self.sizes > 0
        sums[filled] = np.add.reduceat(terms, self.starts[:-1][filled], axis=0)
        return sums
