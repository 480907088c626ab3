"""An online naive Bayes spam filter and text classifier.

The public names load on first use, so that classifying one message pays for nothing else.
"""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_HOMES = {
    "SpamFilter": "filter",
    "Verdict": "filter",
    "Vectorizer": "text.vectorizer",
    "MultinomialNB": "bayes.multinomial",
    "BernoulliNB": "bayes.bernoulli",
    "ComplementNB": "bayes.complement",
    "CategoricalNB": "bayes.categorical",
    "GaussianNB": "bayes.gaussian",
    "MixedNB": "tables.mixed",
    "Mixture": "bayes.mixture.model",
    "MixtureNB": "bayes.mixture.classifier",
    "BayesianNetwork": "network.model",
    "SpamnbError": "errors",
    "InputError": "errors",
    "LimitError": "errors",
    "ModelError": "errors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_HOMES])
