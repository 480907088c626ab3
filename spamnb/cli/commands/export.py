"""spamnb export"""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from spamnb.cli import options
from spamnb.cli.outputs import replacing_export
from spamnb.cli.terminal import warn, working
from spamnb.errors import InputError
from spamnb.filter.transfer import export_model


@click.command("export")
@click.argument("file", type=options.PLACE, default="-")
@click.option("--skip-damaged", is_flag=True, help="Export the intact part of a damaged model.")
@options.model
def command(file: str, skip_damaged: bool, model: str) -> None:
    """Write the whole model out, as a backup or for import.

    It goes to FILE, or else to standard output. The file holds excerpts of the learnt mail, so only
    its owner may read it.

    \b
    Example:
      spamnb export backup.spamnb
    """
    with _output(file) as output, working("Exporting"):
        messages = export_model(model, output, warn if skip_damaged else None)
        streamed = output is sys.stdout.buffer
    click.echo(f"{messages} exported", err=streamed or not Path(file).is_file())


@contextmanager
def _output(file: str) -> Iterator[BinaryIO]:
    path = Path(file)
    if file == "-" or (path.exists() and os.path.samestat(path.stat(), os.fstat(1))):
        if sys.stdout.isatty():
            raise InputError("an export is not for a terminal; name a file, or use a pipe")
        _make_private(sys.stdout.fileno())
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # a named pipe, say
        with path.open("wb") as output:
            yield output
    else:
        try:
            with replacing_export(path) as output:
                yield output
        except OSError as error:
            raise InputError(f"cannot write {file}: {error.strerror}") from error


def _make_private(descriptor: int) -> None:
    """Under sudo or runuser, the shell's file is another account's, and its mode cannot be set."""
    if not stat.S_ISREG(mode := os.fstat(descriptor).st_mode):
        return
    try:
        os.fchmod(descriptor, 0o600)
    except PermissionError as error:
        if mode & (stat.S_IRGRP | stat.S_IROTH):
            raise InputError(
                "others could read the mail in the output file, and this account cannot change "
                "its mode; run `chmod 600` on the file, and export again"
            ) from error
