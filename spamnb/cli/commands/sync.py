"""spamnb sync"""

import shlex
import signal
import sys
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta

import click

from spamnb.cli import confirming, options
from spamnb.cli.commands.classify import verdict_line
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.listing import described
from spamnb.cli.terminal import progress, warn
from spamnb.errors import SpamnbError
from spamnb.filter import SpamFilter, Verdict
from spamnb.mail.heading import Heading
from spamnb.mail.sources.messages import RawMessage
from spamnb.sync import planning, watching
from spamnb.sync.folders.mailboxes import Mailboxes
from spamnb.sync.report import SyncErrors, SyncReport
from spamnb.sync.state.plan import DAY, MOSTLY_SPAM, SyncPlan
from spamnb.sync.syncer import PlanChanges, Syncer
from spamnb.text.printable import printable


@click.command("sync")
@click.argument("accounts", type=options.PLACE, nargs=-1, metavar="[ACCOUNT]...")
@options.places("--spam", "Follow a folder of spam.")
@options.places("--ham", "Follow a folder of good mail.")
@options.places("--sent", "Follow a Sent folder, to learn whom you write to.")
@options.places("--drop", "Leave out a folder, or stop following an account.")
@click.option(
    "--wait",
    type=options.AGE,
    help="How long mail must stay in a folder to be learnt. Default: 7d.",
)
@click.option("--list", "listing", is_flag=True, help="Only show the folders that are followed.")
@click.option("--dry-run", is_flag=True, help="Only list where the filter and the folders differ.")
@click.option("--recheck", is_flag=True, help="Withdraw doubtful labels that 0.1.0 stored.")
@click.option(
    "--move/--no-move", default=None, help="File new spam in Junk. Default: as chosen in setup."
)
@click.option(
    "--sort/--no-sort",
    default=None,
    help="File new, unread ham in your own folders, if sure. Default: as chosen in setup.",
)
@click.option("--watch", is_flag=True, help="Keep running, and act on each change.")
@click.option("--quiet", "-q", is_flag=True, help="Print only what went wrong.")
@confirming.yes
@options.model
@options.starter
def command(
    accounts: tuple[str, ...],
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    sent: tuple[str, ...],
    drop: tuple[str, ...],
    wait: timedelta | None,
    listing: bool,
    dry_run: bool,
    recheck: bool,
    move: bool | None,
    sort: bool | None,
    watch: bool,
    quiet: bool,
    yes: bool,
    model: str,
    starter: bool,
) -> int:
    """Learn what has changed in your mail folders.

    An ACCOUNT is an IMAP account, a Maildir tree or a mail program's profile, and all its folders
    are followed. The folders and --wait are remembered, so later runs need no arguments. Moving,
    marking, answering or flagging a message is a label. Only filing and --sort change a mailbox.

    IMAP takes the login that `spamnb setup` saved, else $SPAMNB_IMAP_PASSWORD, or what
    $SPAMNB_IMAP_PASSWORD_COMMAND prints. For OAuth there are $SPAMNB_IMAP_TOKEN and
    $SPAMNB_IMAP_TOKEN_COMMAND.

    \b
    Example:
      spamnb sync ~/Maildir
      spamnb sync imaps://ann@mail.example.org --move --watch
    """
    seconds = None if wait is None else wait.total_seconds()
    changes = PlanChanges(
        {"ham": ham, "spam": spam, "sent": sent}, drop, seconds, accounts, not quiet
    )
    names_folders = changes.names_folders
    if dry_run and watch:
        raise click.UsageError("--dry-run and --watch do not go together.")
    if listing and any([names_folders, wait is not None, dry_run, recheck, move, sort, watch]):
        raise click.UsageError("--list takes no option but --model.")
    if recheck and any([names_folders, wait is not None, move, sort, watch]):
        raise click.UsageError("--recheck takes no option but --dry-run and --model.")
    # No workers: each would add 45 MB, and two saved only a quarter of a first run's time.
    with SpamFilter(model, starter=starter) as spam_filter, Mailboxes() as mailboxes:
        sync = Syncer(spam_filter, mailboxes, None if quiet else progress)
        before = sync.plan()
        if listing:
            _show_folders(before, [*before.folders, *before.left_out])
            _warn_of_lacking_junk(before)
            _suggest(sync, before)
            return 0
        if recheck:
            return _recheck(sync, dry_run)
        if dry_run:
            return (_sorting_dry_run if sort else _dry_run)(sync, changes)
        with confirming.undoable(spam_filter, "sync", yes):
            report = sync.run(changes, move, sort)
        if not quiet:
            plan = sync.plan()
            _show_folders(
                plan, [*plan.folders, *plan.left_out] if names_folders else report.new_folders
            )
            _show_report(report, plan)
            if names_folders:
                _warn_of_lacking_junk(plan)
            if before.is_upgraded:
                _suggest(sync, before)
        status = _report_errors(report.errors, quiet)
        return _watch(sync, move, sort, quiet, report.errors) if watch else status


def _dry_run(sync: Syncer, changes: PlanChanges) -> int:
    errors = SyncErrors()
    count = _print_verdicts(sync.disagreements(changes, errors))
    warn(f"the filter disagrees with the folders on {count}; nothing was learnt, moved or stored")
    return _report_errors(errors)


def _sorting_dry_run(sync: Syncer, changes: PlanChanges) -> int:
    errors, count = SyncErrors(), 0
    for message, target, probability in sync.would_sort(changes, errors):
        count += 1
        heading = described(Heading.of(message.raw))
        click.echo(f"{printable(target.source)}\t{probability:.6f}\t{heading}")
    warn(f"--sort would move {count}; nothing was learnt, moved or stored")
    return _report_errors(errors)


def _recheck(sync: Syncer, dry_run: bool) -> int:
    errors = SyncErrors()
    count = _print_verdicts((each.message, each.verdict) for each in sync.recheck(errors, dry_run))
    outcome = "nothing was changed" if dry_run or not count else "they were withdrawn"
    warn(f"{count} labels from 0.1.0 are doubtful; {outcome}")
    return _report_errors(errors)


def _print_verdicts(verdicts: Iterable[tuple[RawMessage, Verdict]]) -> int:
    count = 0
    for message, verdict in verdicts:
        count += 1
        print(verdict_line(message, verdict))
    return count


def _watch(
    sync: Syncer, move: bool | None, sort: bool | None, quiet: bool, reported: SyncErrors
) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        for _ in watching.changes(sync):
            try:
                report = sync.run(PlanChanges(), move, sort)
            except SpamnbError as error:
                report = SyncReport(errors=SyncErrors([str(error)]))
            if not quiet:
                _show_folders(sync.plan(), report.new_folders)
            if report.has_changes and not quiet:
                _show_report(report, sync.plan())
            if report.errors != reported:
                _report_errors(reported := report.errors, quiet)
        warn("stopped watching, since no login is accepted; fix the login, and run sync again")
        return ERROR
    return 0


def _show_folders(plan: SyncPlan, sources: Iterable[str]) -> None:
    for source in dict.fromkeys(sources):
        if folder := plan.folders.get(source):
            click.echo(f"{folder.role}\t{printable(source)}")
        elif reason := plan.left_out.get(source):
            remedy = "; to follow it, name it with --ham or --spam" if reason == MOSTLY_SPAM else ""
            warn(f"left out {source}: {reason}{remedy}")


def _warn_of_lacking_junk(plan: SyncPlan) -> None:
    for account in planning.lacking_junk(plan):
        warn(f"found no Junk folder in {account}, so only ham is learnt; name it with --spam")


def _suggest(sync: Syncer, before: SyncPlan) -> None:
    for account, folders in sync.unfollowed().items():
        names = ", ".join(folder.rpartition("/")[2] for folder in folders[:5])
        more = f" and {len(folders) - 5} more" if len(folders) > 5 else ""
        warn(f"`spamnb sync {shlex.quote(account)}` would also follow {names}{more}")
    if before.is_upgraded:
        warn(
            "0.1.0 could take unread spam for your ham; `spamnb sync --recheck --dry-run` shows it"
        )


def _show_report(report: SyncReport, plan: SyncPlan) -> None:
    extras = {
        "provisional": report.provisional,
        "left as the filter judged them": report.verdicts,
        "from Sent": report.sent,
        "filed as spam": report.filed,
        "learnt for sorting": report.learnt_for_sorting,
        "sorted": report.sorted,
    }
    counts = [f"{report.learnt} learnt", f"{report.corrected} corrected"]
    counts += [f"{count} {name}" for name, count in extras.items() if count]
    click.echo(", ".join(counts) if report.has_changes else "nothing to learn")
    if (report.filed or report.sorted) and sys.stdout.isatty():
        click.echo("`spamnb history` shows what was filed, and `spamnb undo` moves it back")
    if plan.waiting:
        days = f"{plan.wait / DAY:.3g} day{'' if plan.wait == DAY else 's'}"
        click.echo(
            f"{plan.waiting} waiting: mail counts once you move, answer or flag it, "
            f"or after {days} (--wait)"
        )
    if plan.in_both:
        click.echo(f"{plan.in_both} in both a ham and a spam folder: delete the wrong copy")


def _report_errors(errors: SyncErrors, quiet: bool = False) -> int:
    for problem in dict.fromkeys([*errors.messages, *errors.folders]):
        warn(problem)
    if errors.budgets and not quiet:
        warn(f"{errors.budgets[0]}; later runs will read the rest")
    return ERROR if errors.folders else 0
