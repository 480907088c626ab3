"""spamnb evaluate"""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from spamnb.cli import options
from spamnb.cli.inputs import Inputs
from spamnb.cli.outputs import check_folder_exists, check_replaceable, opening
from spamnb.cli.terminal import progress, warn
from spamnb.errors import InputError, ModelError
from spamnb.evaluation import bogofilter, report
from spamnb.evaluation.metrics import DEFAULT_HAM_LOSS
from spamnb.evaluation.protocols import PROTOCOLS, OnlineFilter, ProtocolOptions, run_protocol
from spamnb.evaluation.risk import FirstMessages, Junked, Risk
from spamnb.evaluation.summary import json_summary, text_summary
from spamnb.filter import SpamFilter
from spamnb.filter.workers import all_cores
from spamnb.store.settings import LEARNERS

OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
SHARE = click.FloatRange(0, 1, max_open=True)
_SCORE = re.compile(rb"(spam|ham) -?\d+(\.\d+|(\.\d+)?e[-+]\d+)\n")


@click.command("evaluate", cls=options.LabelledCommand)
@options.labelled_inputs
@click.option(
    "--protocol",
    type=click.Choice(PROTOCOLS),
    default="full",
    help="Learn every message after scoring it (the default); only mistakes and unsure ones; "
    "every one with some labels flipped; or the first part at once.",
)
@click.option("--noise", type=SHARE, metavar="SHARE", help="Flip this share. Default: 0.05.")
@click.option("--holdout", type=SHARE, metavar="SHARE", help="Score this share. Default: 0.3.")
@click.option(
    "--learner",
    "learners",
    type=click.Choice([*LEARNERS, "bogofilter"], case_sensitive=False),
    multiple=True,
    help="Repeat it to see learners side by side. Default: weighted.",
)
@click.option("--compare", is_flag=True, help="Every learner, and bogofilter if it is installed.")
@click.option(
    "--ham-loss",
    type=SHARE,
    default=DEFAULT_HAM_LOSS,
    metavar="SHARE",
    help="Suggest thresholds that lose at most this share of ham. Default: 0.001.",
)
@options.thresholds
@options.as_json
@click.option("--scores", type=OUTPUT, help="Write each message's true label and log-odds.")
@click.option("--report", "page", type=OUTPUT, help="Write an HTML page with plots.")
@options.model
@options.starter
def command(
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    index: tuple[str, ...],
    csv: tuple[str, ...],
    protocol: str,
    noise: float | None,
    holdout: float | None,
    learners: tuple[str, ...],
    compare: bool,
    ham_loss: float,
    spam_threshold: float | None,
    ham_threshold: float | None,
    as_json: bool,
    scores: Path | None,
    page: Path | None,
    model: str,
    starter: bool,
) -> int:
    """Measure the filter on your own mail.

    Each message is scored and then learnt. It starts from nothing, with no starter, and never
    changes your model. Mailboxes are merged by date.

    It also reports how much wanted mail would be junked with the starter in use: of a bundled
    sample of everyday mail, and of each sender's first message to you. With no mail given, it only
    tests your model on that sample.

    \b
    Example:
      spamnb evaluate --spam Mail/Junk --ham Mail/Inbox --compare --report report.html
    """
    protocol_options = _protocol_options(protocol, noise, holdout)
    for output in filter(None, (scores, page)):
        check_folder_exists(output)
    if scores:
        check_replaceable(scores, "a list of scores", lambda old: _SCORE.match(opening(old)))
    if page:
        check_replaceable(page, "a report", lambda old: report.is_report(opening(old)))
        report.check_matplotlib()
    if compare:
        learners += (*LEARNERS, "bogofilter") if bogofilter.is_installed() else LEARNERS
    elif "bogofilter" in learners and not bogofilter.is_installed():
        raise InputError("bogofilter is not installed")

    thresholds: dict[str, Any] = {"spam_threshold": spam_threshold, "ham_threshold": ham_threshold}
    risk = Risk(_try_model(model, starter, thresholds))
    if risk.everyday_by_your_model and not (spam or ham or index or csv or scores or page):
        click.echo(json.dumps({"risk": risk.as_json()}) if as_json else "\n".join(risk.lines()))
        return 0

    inputs = Inputs()
    stream = progress(inputs.labelled(spam, ham, index, csv, by_date=True), "Evaluating")
    with ExitStack() as stack:
        filters: dict[str, OnlineFilter] = {}
        for name in dict.fromkeys(learners or ["weighted"]):
            if name == "bogofilter":
                folder = stack.enter_context(TemporaryDirectory())
                filters[name] = bogofilter.Bogofilter(Path(folder))
            else:
                filters[name] = stack.enter_context(
                    SpamFilter(
                        starter=False,
                        learner=name,
                        workers=1 if filters else all_cores(),
                        **thresholds,
                    )
                )
        if ours := [each for each in filters.values() if isinstance(each, SpamFilter)]:
            # An empty filter on top of the first gives its verdicts, but with the starter.
            with_starter = stack.enter_context(
                SpamFilter(starter=starter, site=ours[0], **thresholds)
            )
            first = FirstMessages(with_starter)
            runs = run_protocol(filters, stream, protocol_options, first)
            risk = Risk(
                risk.everyday_by_your_model, Junked.of_everyday_mail(with_starter), first.result
            )
        else:
            runs = run_protocol(filters, stream, protocol_options)

    if as_json:
        click.echo(json.dumps(json_summary(runs, ham_loss) | {"risk": risk.as_json()}))
        for note in inputs.summary_lines():
            warn(note)
    else:
        sections = [[text_summary(runs, ham_loss)], risk.lines() if risk != Risk() else []]
        click.echo(
            "\n\n".join("\n".join(lines) for lines in [*sections, inputs.summary_lines()] if lines)
        )
    if scores:
        pairs = zip(runs[0].is_spam, runs[0].log_odds.tolist(), strict=True)
        scores.write_text("".join(f"{'spam' if y else 'ham'} {odds!r}\n" for y, odds in pairs))
    if page:
        report.write_report(page, runs)
    return inputs.status


def _try_model(model: str, starter: bool, thresholds: dict[str, Any]) -> Junked | None:
    """The user's model on everyday mail, if they have one. The rest does not depend on it."""
    try:
        options.check_model(model)
        with SpamFilter(model, starter=starter, **thresholds) as spam_filter:
            status = spam_filter.status()
            return Junked.of_everyday_mail(spam_filter) if status.spam + status.ham else None
    except ModelError as error:
        warn(f"your model was not tried: {error}")
        return None


def _protocol_options(protocol: str, noise: float | None, holdout: float | None) -> ProtocolOptions:
    """--noise and --holdout each imply their protocol."""
    shares = {"noise": noise, "holdout": holdout}
    given: dict[str, Any] = {name: share for name, share in shares.items() if share is not None}
    named = {protocol, *given} - {"full"}
    if len(named) > 1:
        raise click.UsageError(f"Choose one protocol of {' and '.join(sorted(named))}.")
    return ProtocolOptions(named.pop() if named else "full", **given)
