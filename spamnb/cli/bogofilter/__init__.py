"""The entry point of `spamnb-bogofilter`: spamnb behind bogofilter's flags, statuses and header."""

import re
import sys

from spamnb.cli import guarded, tune_process
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.passthrough import MAY_BE_PIPED, copy_remaining_stdin, stdin_may_hold_message

# These work even if click refused the flags, or failed to load. The excluded letters take a value.
_CLUSTER = "-[^-cdEIkLmoOxy]*"
_PASSES_THROUGH = re.compile(f"{_CLUSTER}p|--pass")
_ONLY_PRINTS = re.compile(f"{_CLUSTER}[hV]|--help|--version")
_NAMES_FILES = re.compile(f"{_CLUSTER}[IbB]|--input-file|--classify-(stdin|files)")


def main() -> None:
    tune_process()
    is_in_a_pipe = _given(_PASSES_THROUGH) and not _given(_NAMES_FILES)
    if is_in_a_pipe and _given(_ONLY_PRINTS) and stdin_may_hold_message():
        print(f"spamnb: -h and -V only print, and {MAY_BE_PIPED}", file=sys.stderr)
        status = ERROR
    else:
        status = guarded(_bogofilter)
    if status == ERROR and is_in_a_pipe:
        copy_remaining_stdin()
    sys.exit(status)


def _given(flag: re.Pattern[str]) -> bool:
    return any(map(flag.match, sys.argv[1:]))


def _bogofilter() -> int:
    from spamnb.cli.bogofilter.flags import command
    from spamnb.cli.program import run

    return run(command)
