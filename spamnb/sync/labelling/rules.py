"""The rules for what counts as a label, as tabulated in docs/sync.md.

Doing nothing is not a label, and unread mail is never a person's ham. `Labeller` tries the three
functions in the order in which they stand here.
"""

from typing import NamedTuple

from spamnb.filter import Label, Origin, Verdict
from spamnb.filter.own_verdicts import origin_of_verdict
from spamnb.mail.sources.flags import Flags

MAX_CHANCE_OF_SPAM = 0.2  # unsure mail is learnt as ham only up to this chance of being spam
MIN_MOVE_RATE = 0.3  # from here on, the user is taken to check unsure mail


class Habits(NamedTuple):
    """How closely this user checks the filter."""

    checks_verdicts: bool  # they correct the filter, if only now and then
    move_rate: float  # the share of the spam among unsure mail that ends up in Junk
    model_is_new: bool  # it has under 40 messages of a class


class Facts(NamedTuple):
    """What is known of one message."""

    in_junk: bool
    in_inbox: bool
    flags: Flags
    was_moved: bool  # between Junk and a ham folder, and not by spamnb
    new_keyword: bool | None  # one that it has just been given: True for junk, False for not junk
    was_archived: bool  # from the inbox to another ham folder
    is_preexisting: bool  # it was there when the user named its folder
    has_waited: bool  # it has been in its folder for as long as --wait
    verdict: Verdict | None  # when it was first seen; None where no rule needs one


def label_from_correction(message: Facts) -> Label | None:
    """The label from a move or a new keyword. It overrules any earlier label."""
    if message.was_moved:
        return Label(message.in_junk, Origin.PERSON)
    if message.new_keyword is not None:
        return Label(message.new_keyword, Origin.PERSON)
    return None


def label_from_flags(message: Facts) -> Label | None:
    """The label from answering or flagging. It overrules a folder's label but not a person's."""
    flags = message.flags
    if flags.answered:
        return Label(False, Origin.PERSON)
    if flags.flagged and not message.in_junk:  # a rule can flag mail too, but does not open it
        return Label(False, Origin.FOLDER if flags.seen is False else Origin.PERSON)
    return None


def label_from_folder(message: Facts, habits: Habits) -> Label | None:
    """The label that follows from the folder that a message is in. None if there is none yet."""
    verdict = message.verdict
    predicted = verdict.label if verdict else "spam" if message.in_junk else "ham"
    is_read = message.flags.seen is not False
    if message.in_junk and is_read and message.flags.flagged:
        return None  # the user may well want it
    if message.is_preexisting and not message.has_waited:
        agrees = predicted == ("spam" if message.in_junk else "ham")
        is_plausible = habits.model_is_new and (
            message.in_junk or (is_read and predicted != "spam")
        )
        return Label(message.in_junk, Origin.INFERRED) if agrees or is_plausible else None

    if message.in_junk:
        if message.flags.flagged:
            return Label(True, Origin.FOLDER)
        if not message.has_waited:
            return None
        if message.is_preexisting or not verdict or predicted != "spam":
            return Label(True, Origin.FOLDER)  # not the filter's own verdict
        return Label(True, origin_of_verdict(habits.checks_verdicts))

    if not is_read or predicted == "spam" or not (message.has_waited or message.was_archived):
        return None
    if message.is_preexisting or not verdict or not message.in_inbox:
        return Label(False, Origin.FOLDER)
    if predicted == "ham":
        return Label(False, origin_of_verdict(habits.checks_verdicts, is_kept=True))
    # Bayes' rule: spam would have been moved out at this user's rate, and ham would not.
    left = verdict.probability * (1 - habits.move_rate)
    chance_of_spam = left / (left + 1 - verdict.probability)
    if habits.move_rate >= MIN_MOVE_RATE and chance_of_spam <= MAX_CHANCE_OF_SPAM:
        return Label(False, Origin.FOLDER)
    return None
