"""Making text from outside safe to show."""


def printable(text: str) -> str:
    r"""Spell out what could steer a terminal or break a line of output.

    >>> print(printable("café\t\x1b[2J"))
    café\t\x1b[2J
    """
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
