"""spamnb status"""

import json
from dataclasses import asdict

import click

from spamnb.cli import options
from spamnb.cli.terminal import megabytes
from spamnb.filter import SpamFilter
from spamnb.filter.spam_filter import Status
from spamnb.store.settings import INTERNAL
from spamnb.text.printable import printable


@click.command("status")
@options.as_json
@options.model
@options.starter
def command(as_json: bool, model: str, starter: bool) -> None:
    """Show what the model has learnt, and what it still needs.

    \b
    Example:
      spamnb status --json
    """
    options.check_model(model)
    with SpamFilter(model, starter=starter) as spam_filter:
        status = spam_filter.status()
    if as_json:
        facts = asdict(status)
        settings = facts.pop("settings")
        public = {name: value for name, value in settings.items() if name not in INTERNAL}
        click.echo(json.dumps(facts | public))
    else:
        click.echo("\n".join(_lines(status, starter)))


def _lines(status: Status, starter: bool) -> list[str]:
    settings = status.settings
    role = "in use" if status.starter else "a second opinion" if starter else "not in use"
    servers = ", ".join(status.trusted_servers) or "none found yet"
    lines = [
        f"Model:       {printable(status.model)}",
        f"Learnt:      {status.spam} spam, {status.ham} ham",
        f"Of those:    {status.by_program} labelled by the program, {status.pruned} pruned",
        f"Learner:     {settings.learner}",
        f"Thresholds:  ham up to {settings.ham_threshold}, spam from {settings.spam_threshold}",
        f"Size:        {megabytes(status.size)}; prunes itself at {megabytes(settings.max_size)}",
        f"Starter:     {role}",
        f"Your server: {servers} (for SPF, DKIM and DMARC results)",
    ]
    if status.site:
        lines.insert(1, f"On top of:   {printable(status.site)}")
    for label, needed in (("spam", status.spam_needed), ("ham", status.ham_needed)):
        if needed:
            lines.append(
                f"Next:        train on {needed} more {label}: spamnb train --{label} SOURCE"
            )
    return lines
