"""The daemon's log, on standard error."""

import os
from contextlib import suppress


def log(line: str) -> None:
    """One write a line, so that workers' lines do not mix. A full disk must not stop the mail."""
    with suppress(OSError):
        os.write(2, f"spamnb: {' '.join(line.split())}\n".encode(errors="backslashreplace"))
