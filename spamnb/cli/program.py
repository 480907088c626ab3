"""The `spamnb` command: finds a subcommand, runs it, and turns errors into a line and a status."""

import os
import sys
from importlib import import_module
from pathlib import Path

import click

from spamnb import __version__
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.terminal import warn
from spamnb.errors import SpamnbError


class LazyCommands(click.Group):
    """The modules of `spamnb.cli.commands`, each imported only when it is asked for."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = Path(__file__).with_name("commands").glob("[a-z]*.py")
        return sorted(module.stem.rstrip("_") for module in modules)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in self.list_commands(ctx):
            return None
        module = "import_" if name == "import" else name
        return import_module(f"spamnb.cli.commands.{module}").command


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="spamnb")
def spamnb() -> None:
    """A spam filter that keeps learning, and the Bayesian tools behind it.

    \b
    Example:
      spamnb train --spam Mail/Junk --ham Mail/Inbox
      spamnb classify < message.eml
    """


def run(command: click.Command) -> int:
    """Run a command and return its exit status. Whatever goes wrong, the status is `ERROR`."""
    try:
        status = command.main(standalone_mode=False)
        sys.stdout.flush()
        return status or 0
    except click.ClickException as error:
        error.show()
    except click.Abort:
        warn("interrupted")
    except (SystemExit, BrokenPipeError):
        if "_SPAMNB_COMPLETE" in os.environ:  # shell completion ends this way
            return 0
        # The output pipe was closed. click would exit with 1, which would read as "ham".
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except SpamnbError as error:
        warn(str(error))
    except OSError as error:
        warn(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except MemoryError:
        warn("out of memory")
    except Exception:
        sys.excepthook(*sys.exc_info())
    return ERROR
