"""Mixture models, fitted by EM, and the classifier that has one for each class."""
