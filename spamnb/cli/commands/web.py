"""spamnb web"""

import ipaddress
import os
import re
import secrets
from importlib.util import find_spec
from pathlib import Path

import click

from spamnb.cli import options
from spamnb.cli.terminal import warn
from spamnb.errors import InputError, SpamnbError
from spamnb.filter.workers import all_cores
from spamnb.server.listening import parse_address
from spamnb.web.config import Config

_LIBRARIES = ("httptools", "jinja2", "prometheus_client", "starlette", "uvicorn")
_MIN_REMOTE_TOKEN = 16  # characters


@click.command("web")
@click.option(
    "--listen", default="127.0.0.1:7830", metavar="HOST:PORT", help="Default: 127.0.0.1:7830."
)
@click.option(
    "--allow-host",
    "hosts",
    multiple=True,
    metavar="NAME",
    help="Answer to this host name too, as behind a proxy.",
)
@click.option("--text", is_flag=True, help="If there is no model yet, start one for texts.")
@click.option(
    "--no-queue",
    "queue",
    flag_value=False,
    default=True,
    help="Do not keep the texts that a text model is unsure of.",
)
@click.option(
    "--workers",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes that classify. Default: up to one for each core.",
)
@options.max_size("request")
@click.option(
    "--timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=30,
    metavar="SECONDS",
    help="The time allowed to receive a request, and again to answer it. Default: 30.",
)
@options.model
@options.starter
def command(
    listen: str,
    hosts: tuple[str, ...],
    text: bool,
    queue: bool,
    workers: int | None,
    max_size: int,
    timeout: float,
    model: str,
    starter: bool,
) -> None:
    """Review verdicts in a browser, and answer programs over HTTP.

    It serves a mail model or a text model. Requests need a token: $SPAMNB_TOKEN, or else a new
    one, which is printed in a link. The API is described at /openapi.json.

    \b
    Example:
      spamnb web
      spamnb web --model tickets --listen 127.0.0.1:8080
    """
    if not all(map(find_spec, _LIBRARIES)):
        raise SpamnbError("the web server needs more libraries; run: pip install 'spamnb[web]'")
    from spamnb.web.app import application
    from spamnb.web.running import open_listener, run

    if isinstance(address := parse_address(listen), Path):
        raise click.UsageError(f"--listen takes HOST:PORT, not {listen!r}.")
    if invalid := [name for name in hosts if not re.fullmatch(r"[\w.-]+", name)]:
        raise click.UsageError(
            f"--allow-host takes a name such as example.org, not {invalid[0]!r}."
        )
    given = os.environ.get("SPAMNB_TOKEN", "").strip()
    if not re.fullmatch("[ -~]*", given):
        raise InputError("$SPAMNB_TOKEN must be printable ASCII, since it is sent in a header")
    _check_exposure(address[0], given)
    options.check_model(model, may_be_created=text)

    token = given or secrets.token_urlsafe(24)
    names = frozenset(name.lower() for name in (address[0], *hosts))
    workers = workers or all_cores()
    config = Config(model, starter, text, queue, token, names, workers, max_size, timeout)
    with open_listener(*address) as listener, application(config) as app:
        host, port = listener.getsockname()[:2]
        url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
        click.echo(f"Open {url} and enter $SPAMNB_TOKEN" if given else f"Open {url}?token={token}")
        run(app, listener, timeout)


def _check_exposure(host: str, token: str) -> None:
    """Listening for other hosts takes two deliberate steps: the address, and a long token."""
    try:
        is_loopback = ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_loopback = host == "localhost"
    if is_loopback:
        return
    if len(token) < _MIN_REMOTE_TOKEN:
        raise InputError(
            f"other hosts could connect to {host}; listen on 127.0.0.1, "
            f"or set $SPAMNB_TOKEN to a secret of {_MIN_REMOTE_TOKEN} characters or more"
        )
    warn("other hosts can connect, and nothing is encrypted; put a proxy with TLS in front")
