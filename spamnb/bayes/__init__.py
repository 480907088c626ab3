"""Counts and estimators. Arrays in, arrays out: no mail and no text."""
