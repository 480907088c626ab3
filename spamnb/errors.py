"""The errors that spamnb raises. Each says what happened, to what, and what to do next."""


class SpamnbError(Exception):
    """The base of every error that spamnb raises on purpose."""


class InputError(SpamnbError, ValueError):
    """A file, message, table or argument cannot be used as it is."""


class LimitError(InputError):
    """Input is past one of the stated limits of size or nesting."""


class ModelError(SpamnbError):
    """A stored model cannot be opened, read or written."""


def warn(problem: str) -> None:
    """Log what went wrong but stopped nothing. Unless logging is set up, it goes to stderr."""
    import logging

    logging.getLogger("spamnb").warning("spamnb: %s", problem)
