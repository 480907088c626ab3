"""Discrete Bayesian networks: the model, inference, parameters, structure and BIF.

Names live in `model`, `table` and `bif`. Elsewhere a variable is a number, and so is a state.
"""
