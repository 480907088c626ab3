"""Measuring a filter on labelled mail: protocols, metrics and the report."""
