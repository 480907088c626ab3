"""An online naive Bayes spam filter and text classifier.

The public names load on first use, so that classifying one message pays for nothing else.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

_MODULES = {
    "SpamFilter": "filter",
    "Verdict": "filter",
    "TextClassifier": "engine.text_classifier",
    "Prediction": "engine.predictions",
    "Vectorizer": "text.vectorizer",
    "HashingVectorizer": "text.hashing_vectorizer",
    "WeightedNB": "bayes.weighted_nb",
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

if TYPE_CHECKING:
    from spamnb.bayes.bernoulli import BernoulliNB as BernoulliNB
    from spamnb.bayes.categorical import CategoricalNB as CategoricalNB
    from spamnb.bayes.complement import ComplementNB as ComplementNB
    from spamnb.bayes.gaussian import GaussianNB as GaussianNB
    from spamnb.bayes.mixture.classifier import MixtureNB as MixtureNB
    from spamnb.bayes.mixture.model import Mixture as Mixture
    from spamnb.bayes.multinomial import MultinomialNB as MultinomialNB
    from spamnb.bayes.weighted_nb import WeightedNB as WeightedNB
    from spamnb.engine.predictions import Prediction as Prediction
    from spamnb.engine.text_classifier import TextClassifier as TextClassifier
    from spamnb.errors import InputError as InputError
    from spamnb.errors import LimitError as LimitError
    from spamnb.errors import ModelError as ModelError
    from spamnb.errors import SpamnbError as SpamnbError
    from spamnb.filter import SpamFilter as SpamFilter
    from spamnb.filter import Verdict as Verdict
    from spamnb.network.model import BayesianNetwork as BayesianNetwork
    from spamnb.tables.mixed import MixedNB as MixedNB
    from spamnb.text.hashing_vectorizer import HashingVectorizer as HashingVectorizer
    from spamnb.text.vectorizer import Vectorizer as Vectorizer
else:
    __all__ = list(_MODULES)

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *_MODULES])
