"""spamnb status"""

import json
from dataclasses import asdict

import click

from spamnb.cli import options
from spamnb.cli.terminal import local_time, megabytes
from spamnb.filter import SpamFilter
from spamnb.filter.history import DayCounts
from spamnb.filter.status import Status
from spamnb.store.settings import INTERNAL
from spamnb.sync.health import AccountHealth, health
from spamnb.text.printable import printable

UNHEALTHY = 1

_COUNTS = ("spam", "unsure", "ham", "filed", "rescued", "missed")
_MONTH = """Verdicts:    {spam} spam, {unsure} unsure, {ham} ham in 30 days; {filed} filed in Junk
Corrections: {rescued} good mail called spam, {missed} spam missed"""


@click.command("status")
@options.as_json
@options.model
@options.starter
def command(as_json: bool, model: str, starter: bool) -> int:
    """Show what the model has learnt, and how each account is doing.

    The exit status is 1 if an account's last sync failed, or it has had none for two days.
    With --json it is 0, and "healthy" says the same.

    \b
    Example:
      spamnb status --json
    """
    options.check_model(model)
    with SpamFilter(model, starter=starter) as spam_filter:
        status = spam_filter.status()
        sync, month = health(spam_filter.storage), _totals(spam_filter.history.daily_counts())
    if as_json:
        facts = asdict(status)
        settings = facts.pop("settings")
        public = {name: value for name, value in settings.items() if name not in INTERNAL}
        click.echo(json.dumps(facts | public | {"month": month, "healthy": sync.ok} | asdict(sync)))
        return 0
    click.echo("\n".join(_lines(status, starter)))
    if status.starter and not (sync.accounts or status.site):
        click.echo("Or:          have it learn from your mail account: spamnb setup")
    if any(month.values()):
        click.echo(_MONTH.format_map(month))
    for account in sync.accounts:
        click.echo("\n".join(["", *map(printable, _account_lines(account))]))
    return 0 if sync.ok else UNHEALTHY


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


def _totals(days: list[DayCounts]) -> dict[str, int]:
    return {name: sum(getattr(day, name) for day in days) for name in _COUNTS}


def _account_lines(account: AccountHealth) -> list[str]:
    since = f" since {local_time(account.failing_since)}" if account.failing_since else ""
    last_good = local_time(account.last_good_run) if account.last_good_run else "none on record"
    facts = {
        "Account:": account.account,
        "Health:": f"{account.condition}{since}",
        "Last good:": last_good,
        "Error:": account.error,
        "Next:": account.advice,
    }
    return [f"{name:13}{value}" for name, value in facts.items() if value]
