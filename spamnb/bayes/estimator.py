"""What scikit-learn expects of any estimator, without importing it, and saving to a file."""

import copy
import inspect
import sys
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes import archive
from spamnb.bayes.archive import State
from spamnb.bayes.vocabulary import Vocabulary
from spamnb.errors import InputError


class NotFittedError(InputError, AttributeError):
    """An estimator was used before it had learnt anything."""


def sklearn_class(name: str, otherwise: type[Any]) -> type[Any]:
    """scikit-learn's own exception or warning if it is loaded, so that its users can catch it."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


class Estimator(ABC):
    """The arguments of `__init__` are kept as given, and checked when the estimator learns."""

    _names: list[Any] | None = None  # of the columns, if the first X was a data frame
    _vocabulary: Vocabulary | None = None  # of the last X that came from a `Vectorizer`

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        known = self.get_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise InputError(
                f"Invalid parameter {unknown[0]!r} for {type(self).__name__}; "
                f"it takes {', '.join(known)}"
            )
        vars(self).update(params)
        return self

    @property
    def feature_names_in_(self) -> NDArray[Any]:
        if self._names is None or not all(isinstance(name, str) for name in self._names):
            raise AttributeError("the columns that were learnt had no names")
        return np.array(self._names, object)

    def get_metadata_routing(self) -> Any:
        """Which methods take `sample_weight`, and whether scikit-learn is to route it to them."""
        from sklearn.utils.metadata_routing import MetadataRequest

        if hasattr(self, "_metadata_request"):  # `clone` keeps an attribute of this name
            return self._metadata_request
        request = MetadataRequest(owner=type(self).__name__)
        for name in "fit", "partial_fit", "score":
            method = getattr(self, name, None)
            if method and "sample_weight" in inspect.signature(method).parameters:
                getattr(request, name).add_request(param="sample_weight", alias=None)
        return request

    def set_fit_request(self, *, sample_weight: bool | str | None) -> Self:
        return self._request("fit", sample_weight)

    def save(self, path: str | Path) -> None:
        """Write the parameters and all that was learnt to one file, without pickle."""
        archive.write(path, type(self).__name__, self.to_state())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a file that `save` wrote."""
        return archive.read(path, cls.__name__, cls.from_state)

    def to_state(self) -> State:
        """The estimator as plain values and arrays. This is its stored format."""
        self._check_fitted()
        # Pairs, because the keys of a JSON object could only be strings.
        params = {
            name: {"pairs": list(value.items())} if isinstance(value, dict) else value
            for name, value in self.get_params().items()
        }
        return {"params": params, "vocabulary": self._vocabulary, **self._learnt()}

    @classmethod
    def from_state(cls, state: State) -> Self:
        params = {
            name: dict(value["pairs"]) if isinstance(value, dict) else value
            for name, value in state["params"].items()
        }
        estimator = cls(**params)
        estimator._vocabulary = state.get("vocabulary")  # format 1 has none
        estimator._restore(state)
        return estimator

    def __repr__(self) -> str:
        changed = (
            f"{name}={getattr(self, name)!r}"
            for name, parameter in inspect.signature(type(self)).parameters.items()
            if repr(getattr(self, name)) != repr(parameter.default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))

    @abstractmethod
    def __sklearn_is_fitted__(self) -> bool: ...

    @abstractmethod
    def _learnt(self) -> State:
        """All that was learnt, to be saved."""

    @abstractmethod
    def _restore(self, state: State) -> None:
        """Load the state that `_learnt` returned."""

    def _request(self, method: str, sample_weight: bool | str | None) -> Self:
        request = copy.deepcopy(self.get_metadata_routing())
        getattr(request, method).add_request(param="sample_weight", alias=sample_weight)
        self._metadata_request: Any = request
        return self

    def _unfitted(self) -> Self:
        return type(self)(**self.get_params())

    def _become(self, other: Self) -> Self:
        """Adopt a fresh copy's state. `fit` trains a copy, so that a failure changes nothing."""
        vars(self).update(vars(other))
        return self

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise sklearn_class("NotFittedError", NotFittedError)(
                f"This {type(self).__name__} is not fitted yet; call fit first"
            )
