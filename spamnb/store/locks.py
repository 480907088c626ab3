"""Waiting for a file lock, with a timeout."""

import fcntl
import time


def wait_for_lock(descriptor: int, timeout_seconds: float, poll_seconds: float) -> bool:
    """Take an exclusive `flock`. Return False if another process still has it at the timeout."""
    deadline = time.monotonic() + timeout_seconds
    while True:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                return False
            time.sleep(poll_seconds)
        else:
            return True
