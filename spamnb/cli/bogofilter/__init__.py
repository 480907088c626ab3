"""Where `spamnb-bogofilter` starts: spamnb behind bogofilter's flags, statuses and header."""

import re
import sys

from spamnb.cli import ERROR, guarded, tune_for_mail
from spamnb.cli.passthrough import pass_on_unread

# For when click has refused the flags, or has not loaded. The letters left out take a value.
_CLUSTER = "-[^-cdEIkLmoOxy]*"
_PASSES_THROUGH = re.compile(f"{_CLUSTER}p|--pass")
_NAMES_FILES = re.compile(f"{_CLUSTER}[IbB]|--input-file|--classify-(stdin|files)")


def main() -> None:
    tune_for_mail()
    status = guarded(_bogofilter)
    if status == ERROR and _given(_PASSES_THROUGH) and not _given(_NAMES_FILES):
        pass_on_unread()
    sys.exit(status)


def _given(flag: re.Pattern[str]) -> bool:
    return any(map(flag.match, sys.argv[1:]))


def _bogofilter() -> int:
    from spamnb.cli.bogofilter.flags import command
    from spamnb.cli.program import run

    return run(command)
