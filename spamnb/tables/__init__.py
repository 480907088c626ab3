"""Tables whose columns are of several kinds: categories, measurements and text."""
