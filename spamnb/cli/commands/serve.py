"""spamnb serve"""

import os
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import click

from spamnb.cli import options
from spamnb.errors import SpamnbError
from spamnb.server.access import Access, account_id
from spamnb.server.config import Config
from spamnb.server.supervisor import serve

_COUNT = click.IntRange(min=1)


@click.command("serve")
@click.option(
    "--listen", default="127.0.0.1:783", metavar="HOST:PORT|PATH", help="Default: 127.0.0.1:783."
)
@click.option("--allow-learn", is_flag=True, help="Let clients train, as `spamc -L` does.")
@click.option(
    "--users",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    metavar="FOLDER",
    help="Keep a model for each user here. --model is then what new users fall back on.",
)
@click.option(
    "--trust",
    multiple=True,
    metavar="ACCOUNT",
    help="On a Unix socket, let this account act for any user, as root and the daemon's own may.",
)
@click.option("--metrics", metavar="[HOST:]PORT", help="Serve Prometheus metrics here.")
@click.option("--workers", type=_COUNT, metavar="N", help="Processes. Default: one for each core.")
@options.max_size("message")
@click.option(
    "--max-connections",
    type=_COUNT,
    default=256,
    metavar="N",
    help="Clients served at once; more have to wait. Default: 256.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="Drop a client that is silent for this long. Default: 30.",
)
@options.own_header
@options.model
@options.starter
def command(
    listen: str,
    allow_learn: bool,
    users: Path | None,
    trust: tuple[str, ...],
    metrics: str | None,
    workers: int | None,
    max_size: int,
    max_connections: int,
    timeout: float,
    own_header: bool,
    model: str,
    starter: bool,
) -> None:
    """Answer spamc, Exim and spamass-milter as spamd would.

    It sees new training at once, logs each request on standard error, and stops on SIGTERM.

    \b
    Example:
      spamnb serve --listen /run/spamnb/spamd.sock --allow-learn
    """
    if users and "://" not in model and Path(model).expanduser().resolve().is_relative_to(users):
        raise click.UsageError("The site's model cannot be inside --users: a user could name it.")
    if users:
        with suppress(FileNotFoundError):  # any other error would fail every user's mail
            users.stat()
    options.check_model(model, may_be_created=allow_learn)
    access = Access(users, allow_learn, frozenset([0, os.geteuid(), *map(_account, trust)]))
    workers = min(workers or _cores(), max_connections)
    config = Config(model, starter, access, workers, max_size, max_connections, timeout, own_header)
    serve(_with_metrics(config, metrics) if metrics else config, listen)


def _with_metrics(config: Config, address: str) -> Config:
    try:
        from spamnb.server.metrics import Metrics
    except ImportError as error:
        raise SpamnbError("--metrics needs a library; run: pip install 'spamnb[web]'") from error
    metrics = Metrics()
    metrics.expose(address)
    return replace(config, metrics=metrics)


def _account(name: str) -> int:
    if (account := account_id(name)) is None:
        raise click.UsageError(f"--trust: no account is called {name!r}.")
    return account


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
