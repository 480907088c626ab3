"""The dialogue of `spamnb setup`."""
