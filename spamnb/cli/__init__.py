"""The entry point of `spamnb`. Imports that could fail happen inside `guarded`."""

import gc
import os
import sys
from collections.abc import Callable

from spamnb.cli.exit_statuses import ERROR, TRY_LATER


def main() -> None:
    first, *others = sys.argv[1:] or [""]
    # `spamnb --model FOLDER filter` is a usage error, but its piped message must not be lost.
    filtering = first == "filter" or (first.startswith("-") and "filter" in others)
    tune_process()
    status = guarded(_spamnb)
    if filtering:
        from spamnb.cli.passthrough import copy_remaining_stdin, stdin_may_hold_message

        # --help succeeds without reading, and a mail server would deliver it in the mail's place.
        if status or stdin_may_hold_message():
            copy_remaining_stdin()
            status = TRY_LATER
    gc.freeze()  # or the interpreter would search every object for cycles on its way out
    sys.exit(status)


def guarded(program: Callable[[], int]) -> int:
    """The program's status, or `ERROR` if it crashes. Python's own, 1, would read as "ham"."""
    try:
        return program()
    except BaseException:
        sys.excepthook(*sys.exc_info())
        return ERROR


def tune_process() -> None:
    """Call it before numpy is imported."""
    # Little here gains from BLAS threads, whose buffers would not fit a mail server's memory cap.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and parsing make many objects and next to no cycles, so collecting often is a waste.
    gc.set_threshold(50_000)
    # Freeing a large block raises glibc's mmap threshold, which halves the page faults.
    bytes(4_000_000)


def _spamnb() -> int:
    from spamnb.cli.program import run, spamnb

    return run(spamnb)
