"""spamnb history"""

from collections.abc import Iterator
from datetime import timedelta
from urllib.parse import unquote

import click

from spamnb.cli import listing, options
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.terminal import local_time, warn
from spamnb.filter import SpamFilter
from spamnb.filter.findings import VerdictLabel
from spamnb.filter.history import HistoryEntry
from spamnb.filter.history.table import MAX_ENTRIES
from spamnb.text.printable import printable


@click.command("history")
@click.argument("text", nargs=-1, metavar="[TEXT]")
@click.option("--since", type=options.AGE, default="30d", help="How far back. Default: 30d.")
@click.option("--verdict", type=click.Choice(["spam", "ham", "unsure"]), help="Only this verdict.")
@click.option(
    "--limit", type=click.IntRange(0), default=50, help="Entries to show; 0 shows all. Default: 50."
)
@click.option("--explain", type=int, metavar="N", help="Show the reasons for entry N.")
@click.option("--spam", type=int, multiple=True, metavar="N", help="Correct entry N to spam.")
@click.option("--ham", type=int, multiple=True, metavar="N", help="Correct entry N to ham.")
@click.option("--clear", is_flag=True, help="Erase the whole history.")
@options.as_json
@options.model
@options.starter
def command(
    text: tuple[str, ...],
    since: timedelta,
    verdict: VerdictLabel | None,
    limit: int,
    explain: int | None,
    spam: tuple[int, ...],
    ham: tuple[int, ...],
    clear: bool,
    as_json: bool,
    model: str,
    starter: bool,
) -> int:
    """Show what was judged and filed, and correct it.

    The newest comes first. TEXT is looked for in the sender, the subject and the Message-ID. A
    correction is learnt, and moves the message if sync follows its folder. sync keeps the history;
    filter and serve do after `spamnb settings --history all`.

    \b
    Example:
      spamnb history invoice --since 7d
      spamnb history --explain 12
      spamnb history --ham 12
    """
    if sum(map(bool, [text or verdict, explain is not None, spam or ham, clear])) > 1:
        raise click.UsageError("Search, explain, correct or clear: one at a time.")
    if {*spam} & {*ham}:
        raise click.UsageError("An entry cannot be both spam and ham.")
    options.check_model(model)
    with SpamFilter(model, starter=starter) as spam_filter:
        history, spam_filter.command = spam_filter.history, "history"
        if spam or ham:
            return _correct(spam_filter, dict.fromkeys(spam, "spam") | dict.fromkeys(ham, "ham"))
        if clear:
            history.erase()
        elif explain is not None:
            _explain(spam_filter, history.get(explain), as_json)
        else:
            limit = limit or MAX_ENTRIES
            entries = history.search(" ".join(text), since=since, verdict=verdict, limit=limit + 1)
            for entry in entries[:limit]:
                click.echo(
                    listing.to_json(entry.as_json()) if as_json else "\n".join(_lines(entry))
                )
            if len(entries) > limit:
                warn(f"these are the newest {limit}; for more, raise --limit or search")
            elif not entries:
                warn(_why_empty(spam_filter))
    return 0


def _correct(spam_filter: SpamFilter, labels: dict[int, str]) -> int:
    from spamnb.sync.corrections import correct

    entries, status = [*map(spam_filter.history.get, labels)], 0
    description = " ".join(["history", *(f"--{label} {n}" for n, label in labels.items())])
    with spam_filter.undo.recording(description):
        for entry in entries:
            done = correct(spam_filter, entry.number, label := labels[entry.number])
            moved = f", and moved to {printable(done.moved_to)}" if done.moved_to else ""
            click.echo(f"{entry.number:6}  {listing.described(entry.heading)}")
            click.echo(f"{'':8}learnt as {label}{moved}")
            if done.problem:
                warn(f"{entry.number} was not moved: {done.problem}")
                status = ERROR
    return status


def _explain(spam_filter: SpamFilter, entry: HistoryEntry, as_json: bool) -> None:
    explanation = spam_filter.history.explain(entry.number)
    if as_json:
        click.echo(listing.to_json(explanation.as_json(entry=entry.as_json())))
    else:
        now = listing.explanation_lines("As the model stands now", explanation, options.TOP_CLUES)
        click.echo("\n".join([*_lines(entry), "", *now]))


def _lines(entry: HistoryEntry) -> Iterator[str]:
    heading, verdict = entry.heading, listing.coloured(entry.verdict, width=6)
    yield f"{entry.number:6}  {local_time(entry.time)}  {verdict}  {listing.sender_of(heading)}"
    details = [
        entry.reason,
        f"filed in {_name(entry.filed_to)}" if entry.filed_to else "",
        f"seen in {_name(entry.folder)}" if entry.folder and not entry.filed_to else "",
        entry.label and f"you labelled it {entry.label}",
    ]
    yield f"{'':8}{listing.subject_of(heading)}"
    yield f"{'':8}{printable('; '.join(filter(None, details)))}"
    if entry.message_id:
        yield f"{'':8}<{printable(entry.message_id)}>"


def _name(folder: str) -> str:
    name = folder.rpartition("/")[2]
    return unquote(name) if "://" in folder else name


def _why_empty(spam_filter: SpamFilter) -> str:
    if spam_filter.history.search(limit=1):
        return "no entry matches"
    return {
        "off": "the history is off; `spamnb settings --history sync` turns it on",
        "sync": "nothing yet: sync keeps it, and filter and serve after `settings --history all`",
        "all": "nothing was judged in the last 30 days",
    }[spam_filter.status().settings.history]
