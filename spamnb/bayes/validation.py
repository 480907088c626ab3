"""Input validation. Some phrases are scikit-learn's: its checks look for them."""

import math
import warnings
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.estimator import sklearn_class
from spamnb.errors import InputError

# With no smoothing at all, one unseen feature for each class would rule every class out.
MIN_ALPHA = 1e-10
MIXED_LABELS = "labels must be all text or all numbers, and none missing"


def is_sparse(X: Any) -> bool:
    return hasattr(X, "tocsr")


def is_missing(value: Any) -> bool:
    """Whether the value is None or "", or is not equal to itself, like NaN, NaT and NA."""
    same = value == value
    return value is None or not (same is True or same is np.True_) or value == ""


def as_array(X: Any, dtype: Any = None) -> NDArray[Any]:
    """A dense (rows, features) array, of any type but complex."""
    if is_sparse(X):
        raise InputError("sparse input is not supported by this estimator; pass X.toarray()")
    try:
        array = np.asarray(X, dtype)
    except ValueError as error:
        raise InputError("the rows of X differ in length") from error
    check_form(array)
    return array


def as_numbers(X: Any) -> Any:
    """A dense array or a CSR matrix of real numbers, not copied if it is one already."""
    if hasattr(X, "columns") and hasattr(X, "sparse") and hasattr(X.sparse, "to_coo"):
        X = _from_sparse_frame(X)
    if is_sparse(X):
        check_form(X)
        return X.tocsr()
    array = as_array(X)
    if array.dtype.kind in "biuf":
        return array
    try:
        return array.astype(np.float64)
    except ValueError as error:
        raise InputError(f"X must hold numbers: {error}") from error


def _from_sparse_frame(frame: Any) -> Any:
    """A pandas frame of sparse columns stays sparse, if what they leave out is 0."""
    is_zero = all(dtype.fill_value == 0 for dtype in set(frame.dtypes))
    return frame.sparse.to_coo() if is_zero and frame.shape[1] else frame


def check_form(X: Any) -> None:
    if X.dtype.kind == "c":
        raise InputError("Complex data not supported")
    if X.ndim != 2:
        raise InputError(
            f"X must be rows of features, not of shape {X.shape}. Reshape your data: "
            "X.reshape(1, -1) is one row, X.reshape(-1, 1) one feature; texts need a Vectorizer"
        )
    if 0 in X.shape:
        what = "feature" if X.shape[0] else "sample"
        raise InputError(f"Found 0 {what}(s) (shape={X.shape}) while a minimum of 1 is required.")


def check_values(X: Any, least: float = 0, most: float = math.inf) -> None:
    """Refuse NaN, infinity, and values outside a range that starts at 0 or at -inf."""
    values = X.data if is_sparse(X) else X
    low, high = values.min(initial=0), values.max(initial=0)
    if not (math.isfinite(low) and math.isfinite(high)):
        raise InputError("X contains NaN or inf; replace them with numbers")
    if low < least:
        raise InputError(f"Negative values in data: X holds {low}, and a count is at least 0")
    if high > most:
        raise InputError(f"X holds {high}, and this model takes no value above {most}")


def check_width(width: int, expected: int, owner: object) -> None:
    if width != expected:
        raise InputError(
            f"X has {width} features, but {type(owner).__name__} "
            f"is expecting {expected} features as input"
        )


def column_names(X: Any) -> list[Any] | None:
    return list(X.columns) if hasattr(X, "columns") else None


def check_names(X: Any, learnt: list[Any] | None) -> None:
    if learnt is not None and column_names(X) not in (None, learnt):
        raise InputError(f"X must have the columns that were learnt, in order: {learnt!r:.200}")


def as_labels(y: Any, rows: int) -> NDArray[Any]:
    """One class label a row."""
    if y is None:
        raise InputError("a classifier requires y to be passed, but the target y is None")
    labels = np.asarray(y)
    if labels.shape == (rows, 1):
        message = "A column-vector y was passed when a 1d array was expected"
        warnings.warn(message, sklearn_class("DataConversionWarning", UserWarning), stacklevel=3)
        labels = labels[:, 0]
    if labels.shape != (rows,):
        raise InputError(f"y must hold a label for each of {rows} rows, not shape {labels.shape}")
    # numpy makes text of the numbers in a mixed list, and "nan" of a missing label.
    if labels.dtype.kind == "U" and isinstance(y, list | tuple) and _has_number(y):
        raise InputError(MIXED_LABELS)
    if labels.dtype.kind == "f" and not np.isfinite(labels).all():
        raise InputError("Input y contains NaN or infinity; leave out the rows with no label")
    if labels.dtype.kind == "f" and (labels % 1).any():
        raise InputError("Unknown label type: y is continuous, and a classifier needs classes")
    return labels


def _has_number(values: Iterable[Any]) -> bool:
    return any(issubclass(kind, Real) for kind in set(map(type, values)))


def as_weights(sample_weight: Any, rows: int) -> NDArray[Any]:
    """One weight a row."""
    if sample_weight is None:
        return np.ones(rows)
    weights = np.asarray(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = weights.repeat(rows)
    if weights.shape != (rows,):
        raise InputError(
            f"sample_weight must hold a weight for each of {rows} rows, not shape {weights.shape}"
        )
    if not 0 <= weights.min() <= weights.max() < math.inf:
        raise InputError("each sample_weight must be finite and at least 0")
    return weights


def check_some_weight(weights: NDArray[Any]) -> None:
    if not weights.any():
        raise InputError("every sample_weight is zero, so no row counts; give some a weight")


def as_distribution(values: Any, size: int, name: str) -> NDArray[Any]:
    shares = np.asarray(values, np.float64)
    if shares.shape != (size,) or not (shares.min() >= 0 and abs(shares.sum() - 1) < 1e-5):
        raise InputError(f"{name} must be {size} probabilities that sum to 1, not {values!r}")
    return shares


def non_negative(value: Any, name: str) -> float:
    if not (isinstance(value, float | Real) and 0 <= float(value) < math.inf):
        raise InputError(f"{name} must be one number, at least 0, not {value!r}")
    return float(value)


def whole_number(value: Any, name: str, least: int = 1) -> int:
    if not (isinstance(value, Integral) and int(value) >= least):
        raise InputError(f"{name} must be a whole number, at least {least}, not {value!r}")
    return int(value)


def smoothing(alpha: Any) -> float:
    return max(non_negative(alpha, "alpha"), MIN_ALPHA)
