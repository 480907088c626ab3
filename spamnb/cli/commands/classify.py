"""spamnb classify"""

import json
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict

import click

from spamnb.cli import listing, options
from spamnb.cli.inputs import Inputs
from spamnb.cli.terminal import progress, warn
from spamnb.filter import SpamFilter, Verdict
from spamnb.filter.workers import all_cores
from spamnb.mail.heading import Heading, header_of
from spamnb.mail.sources import read_single
from spamnb.mail.sources.messages import RawMessage
from spamnb.text.printable import printable

EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}


@click.command("classify")
@click.argument("sources", type=options.PLACE, nargs=-1, metavar="[SOURCE]...")
@options.as_json
@click.option("--exit-code", is_flag=True, help="One message: exit 0 spam, 1 ham, 2 unsure.")
@options.model
@options.starter
@options.thresholds
def command(
    sources: tuple[str, ...],
    as_json: bool,
    exit_code: bool,
    model: str,
    starter: bool,
    spam_threshold: float | None,
    ham_threshold: float | None,
) -> int:
    """Say of each message whether it is spam, ham or unsure.

    A SOURCE is a message, an mbox, a Maildir, a folder or -, which is the default. Each line has
    the verdict, the probability of spam and where the message came from. A terminal also shows
    the sender and the subject. An error exits with 3.

    \b
    Example:
      spamnb classify < message.eml
      spamnb classify --json Mail/Inbox
    """
    options.check_model(model)
    inputs, sources = Inputs(), sources or ("-",)
    if exit_code and len(sources) > 1:
        raise click.UsageError("--exit-code takes one message.")
    mail = [read_single(sources[0])] if exit_code else inputs.mail(sources)
    status = 0
    with SpamFilter(
        model,
        starter=starter,
        spam_threshold=spam_threshold,
        ham_threshold=ham_threshold,
        workers=all_cores(),
    ) as spam_filter:
        notice = spam_filter.status().starter
        for message, verdict in _classified(spam_filter, mail):
            if notice:
                warn("using the starter model; train it on your own mail with `spamnb train`")
            notice, status = False, EXIT_CODES[verdict.label]
            if as_json:
                print(json.dumps({**asdict(verdict), "source": message.origin}))
            else:
                print(verdict_line(message, verdict))
    return status if exit_code else inputs.status


def _classified(
    spam_filter: SpamFilter, mail: Iterable[RawMessage]
) -> Iterator[tuple[RawMessage, Verdict]]:
    waiting: deque[RawMessage] = deque()
    keeps_header = sys.stdout.isatty()

    def messages() -> Iterator[bytes]:
        for message in mail:
            waiting.append(
                RawMessage(message.origin, header_of(message.raw) if keeps_header else b"")
            )
            yield message.raw

    verdicts = spam_filter.classify_stream(messages())
    # On a terminal the lines are their own progress.
    for verdict in verdicts if sys.stdout.isatty() else progress(verdicts, "Classifying"):
        yield waiting.popleft(), verdict


def verdict_line(message: RawMessage, verdict: Verdict) -> str:
    """Three fields for a program. A person at a terminal gets the sender and the subject too."""
    line = f"{verdict.label}\t{verdict.probability:.6f}\t{printable(message.origin)}"
    return (
        f"{line}\n\t{listing.described(Heading.of(message.raw))}" if sys.stdout.isatty() else line
    )
