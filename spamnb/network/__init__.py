"""Discrete Bayesian networks: the model, inference, parameters, structure and BIF.

Only `model`, `table`, `definition`, `bif` and `svg` use names. The rest use numbers.
"""
