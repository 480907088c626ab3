"""Noticing a matrix whose columns are other words than those that a model learnt.

A `Vectorizer`'s matrix has `checksums`, whose item n stands for the first n terms. A vocabulary
that only grows keeps them all, so one comparison tells whether it is the model's.
"""

from typing import Any

from spamnb.errors import InputError

Vocabulary = tuple[int, int]  # a number of terms, and their checksum


def vocabulary_of(X: Any) -> Vocabulary | None:
    checksums = _checksums(X)
    return None if checksums is None else (X.shape[1], checksums[X.shape[1]])


def check_vocabulary(X: Any, learnt: Vocabulary | None) -> None:
    """A matrix from elsewhere passes, since nothing shows what its columns are."""
    if learnt is None or (checksums := _checksums(X)) is None:
        return
    terms, checksum = learnt
    if terms >= len(checksums) or checksums[terms] != checksum:
        raise InputError(
            "the Vectorizer's terms are not those that this model learnt: use the Vectorizer "
            "that it was trained with, call transform and not fit_transform on new texts, and "
            "prune the two in one call"
        )


def _checksums(X: Any) -> Any:
    return vars(X).get("checksums") if hasattr(X, "tocsr") else None
