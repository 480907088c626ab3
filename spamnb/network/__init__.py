"""Discrete Bayesian networks: the model, inference, parameters, structure and BIF.

Only `model`, `table`, `definition` and `bif` use names. The rest index variables and states.
"""
