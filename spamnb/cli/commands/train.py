"""spamnb train"""

from collections import Counter
from collections.abc import Iterable

import click

from spamnb.cli import confirming, options
from spamnb.cli.exit_statuses import ERROR
from spamnb.cli.inputs import Inputs
from spamnb.cli.terminal import progress, warn
from spamnb.filter import SpamFilter
from spamnb.filter.workers import all_cores
from spamnb.mail.sources import check_one_host
from spamnb.mail.sources.labelled import Labelled
from spamnb.mail.sources.messages import RawMessage


@click.command("train", cls=options.LabelledCommand)
@options.labelled_inputs
@options.places("--unlabelled", "Mail that nobody has sorted.")
@click.option("--unwrap", is_flag=True, help="Learn the attached messages, not the wrapper.")
@click.option("--learner", type=options.LEARNER, help="For a new model. Default: weighted.")
@confirming.yes
@options.model
@options.starter
def command(
    spam: tuple[str, ...],
    ham: tuple[str, ...],
    index: tuple[str, ...],
    csv: tuple[str, ...],
    unlabelled: tuple[str, ...],
    unwrap: bool,
    learner: str | None,
    yes: bool,
    model: str,
    starter: bool,
) -> int:
    """Learn from labelled mail, and from unsorted mail.

    Learning a message again changes nothing, and a new label replaces the old. The order of the
    mail does not matter.
    In a mailbox, mail that is marked as junk is spam, and so is mail under both --spam and --ham.
    Labels for unsorted mail are inferred from those that you gave, now or earlier. If a file cannot
    be read, the rest is learnt and the status is 3. `spamnb undo` takes it all back.

    \b
    Example:
      spamnb train --spam Mail/Junk --ham Mail/Inbox --ham Mail/Archive
      spamnb train --spam - < message.eml
      spamnb train --unlabelled Mail/Unsorted
    """
    has_labels = bool(spam or ham or index or csv)
    if not (has_labels or unlabelled):
        raise click.UsageError("Name some mail with --spam, --ham, --index, --csv or --unlabelled.")
    options.check_stdin_once([*spam, *ham, *unlabelled])
    if unwrap and not has_labels:
        raise click.UsageError("--unwrap is for labelled mail.")
    check_one_host([*spam, *ham, *unlabelled])
    inputs, unsorted_inputs = Inputs(), Inputs()
    labelled = inputs.labelled(spam, ham, index, csv, unwrap=unwrap) if has_labels else iter([])
    unsorted = unsorted_inputs.mail(unlabelled)
    named = {"spam": spam, "ham": ham, "index": index, "csv": csv, "unlabelled": unlabelled}
    words = [f"--{name} {source}" for name, sources in named.items() for source in sources]
    with (
        SpamFilter(model, starter=starter, learner=learner, workers=all_cores()) as spam_filter,
        confirming.undoable(spam_filter, " ".join(["train", *words])[:200], yes),
    ):
        spam_filter.command = "train"
        if has_labels and not _learn(spam_filter, labelled, inputs):
            return ERROR
        if unlabelled and not _infer(spam_filter, unsorted, unsorted_inputs):
            return ERROR
    return inputs.status or unsorted_inputs.status


def _learn(spam_filter: SpamFilter, labelled: Iterable[Labelled], inputs: Inputs) -> bool:
    """Learn, and report. Return whether there was any mail."""
    pairs = ((message.raw, message.label) for message in progress(labelled, "Learning"))
    outcomes: Counter[str] = Counter(spam_filter.learn_stream(pairs))
    if outcomes or inputs.summary_lines():
        counts = ", ".join(f"{outcomes[each]} {each}" for each in ("new", "known", "relabelled"))
        click.echo(
            "\n".join([f"{counts}, {inputs.unreadable} unreadable", *inputs.summary_lines()])
        )
    return bool(outcomes)


def _infer(spam_filter: SpamFilter, unsorted: Iterable[RawMessage], inputs: Inputs) -> bool:
    """Infer labels, and report. Return whether there was any mail."""
    inferred = spam_filter.learn_unlabelled(
        message.raw for message in progress(unsorted, "Sorting")
    )
    learnt = inferred.spam + inferred.ham
    if not learnt + inferred.undecided + inferred.labelled:
        return False
    click.echo(
        f"inferred {inferred.spam} spam and {inferred.ham} ham; {inferred.undecided} undecided, "
        f"{inferred.labelled} labelled already, {inferred.revised} revised, "
        f"{inputs.unreadable} unreadable"
    )
    if inferred.undecided and not learnt:
        warn(
            "no labels were inferred, as this mail does not separate clearly into spam and ham; "
            "if it is all of one kind, give it with --ham or --spam, or else label a few more"
        )
    return True
