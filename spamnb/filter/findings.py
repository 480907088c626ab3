"""Gathering the evidence on each message, which `judging` then turns into a verdict."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from spamnb.bayes.rows import select
from spamnb.errors import ModelError
from spamnb.filter.blend import Blend
from spamnb.filter.labels import spam_among
from spamnb.filter.padding import padded_among
from spamnb.filter.profile import NO_BOILERPLATE, boilerplate_of, trusted_servers
from spamnb.filter.reading import Reading
from spamnb.filter.rules import Rule, match, rules_in
from spamnb.filter.scoring import MIN_TRAINED
from spamnb.filter.sender_checks import AGREES, FORGED, Check, check_sender
from spamnb.filter.senders import SenderMemory, Standing
from spamnb.filter.similar import SimilarityIndex
from spamnb.filter.starter import text_only
from spamnb.mail.excerpt import Excerpt
from spamnb.mail.sender import Sender
from spamnb.store.index import Origin
from spamnb.store.state import State
from spamnb.text.hashing import Document, hash_features
from spamnb.text.sketch import sketch

VerdictLabel = Literal["spam", "ham", "unsure"]

OPENING_BYTES = 16  # of the text, used in place of a missing subject
# The most log-odds that trained models may add to the second opinion (see `Blend.second_opinion`)
# when the sender's domain agrees with the name or the links. Without a limit, wanted mail is lost
# in any language that the user has had only spam in.
MAX_AGAINST_CONSISTENT = 7.0
MAX_AGAINST_NO_LINKS = 5.0  # likewise for a message without links, such as a sign-in code


@dataclass(slots=True)
class Findings:
    """All that is known of one message."""

    log_odds: float  # from the blend
    checks: list[Check]
    standing: Standing
    whole: bool  # False if it is past a limit, and was read only in part
    limit: float  # on what trained models may add to the second opinion
    like_ham: bool = False  # it is a near copy of the user's ham
    like_spam: bool = False
    copy_strength: float = 0.0  # from 0 to 1: how far being a copy moves it to the same label
    padded: bool = False  # it scores as ham, but part of it reads as spam
    second_opinion: float = math.inf  # in log-odds; infinite if it was not computed
    overruled: bool = False  # the user marks such mail as spam, whatever the second opinion
    persons_label: VerdictLabel | None = None  # a person's label on this very message
    rule: Rule | None = None  # the most specific one for its sender

    @property
    def rule_is_void(self) -> bool:
        """Forged mail gains nothing by naming an allowed sender."""
        return self.rule is not None and self.rule.action == "allow" and FORGED in self.checks


class Examiner:
    """Examines messages against one state of the models."""

    def __init__(self, blend: Blend, ham_edge: float, spam_edge: float) -> None:
        self.blend, self.ham_edge, self.spam_edge = blend, ham_edge, spam_edge
        self._states = [scorer.state for scorer, _ in blend.models]
        found = (boilerplate_of(state.settings) for state in self._states)
        self.boilerplate = next((each for each in found if each != NO_BOILERPLATE), NO_BOILERPLATE)
        self._trusted = {name for state in self._states for name in trusted_servers(state.settings)}
        self._senders = [SenderMemory(state, self._trusted) for state in self._states]
        self._rules = [rules for state in self._states if (rules := rules_in(state.settings))]
        self._labelled = [
            SimilarityIndex(scorer.state.index, share < 0.9 or not scorer.is_sure_of_copies)
            for scorer, share in blend.models
        ]
        self._novelty = [
            max(0.0, 1 - scorer.smaller_class / MIN_TRAINED) for scorer, _ in blend.models
        ]

    def findings(self, reading: Reading) -> list[Findings]:
        reading = reading.without(self.boilerplate)
        scores = self.blend.log_odds(reading.features).tolist()
        if not all(map(math.isfinite, scores)):
            raise ModelError("the model's counts are damaged; run `spamnb rebuild`")
        found = []
        for log_odds, excerpt in zip(scores, reading.excerpts, strict=True):
            sender = Sender.of(excerpt)
            checks = check_sender(sender, self._trusted)
            limit = _limit(sender, checks)
            found.append(Findings(log_odds, checks, self._standing(sender), excerpt.whole, limit))
            if self._rules:
                found[-1].rule = match(self._rules, sender.author.address)
        sketches = sketch(reading.features)
        self._find_copies(reading, sketches, found)
        self._find_padding(reading, found)
        if self.blend.starter:
            self._ask_second_opinion(reading, sketches, found)
        self._find_labels_given(reading, found)
        return found

    def _standing(self, sender: Sender) -> Standing:
        """The user's own history with the sender, or else the site's."""
        for memory in self._senders:
            if (standing := memory.standing(sender)) != Standing.UNKNOWN:
                is_own = memory.is_own(sender) or self._senders[0].is_own(sender)
                return Standing.UNKNOWN if is_own else standing
        return Standing.UNKNOWN

    def _find_copies(self, reading: Reading, sketches: NDArray[Any], found: list[Findings]) -> None:
        """The site's labels count first, so that the user's replace them."""
        for state, labelled, novelty in reversed(
            [*zip(self._states, self._labelled, self._novelty, strict=True)]
        ):
            near = labelled.near_copies(sketches)
            for index in (near[0] | near[1]).nonzero()[0].tolist():
                each = found[index]
                each.like_ham, each.like_spam = near[:, index].tolist()
                each.copy_strength = novelty
                if novelty and each.like_spam:
                    each.copy_strength *= self._is_copy_of_spam(
                        state, reading.excerpts[index], each
                    )

    def _is_copy_of_spam(self, state: State, excerpt: Excerpt, found: Findings) -> bool:
        """Whether a near copy of spam is surely spam too.

        It may be the real notice that the spam imitated. Or the two may share only a footer that
        the model does not know yet, so most features of the subject must also lean to spam.
        """
        if AGREES in found.checks and found.standing != Standing.MARKED:
            return False
        opening = Document(
            excerpt.subject, b"" if excerpt.subject else excerpt.text[:OPENING_BYTES], b""
        )
        counts = state.locate(hash_features([opening])).gather(state.table.counts)
        return bool(2 * np.count_nonzero(counts[:, 1] > counts[:, 0]) > len(counts))

    def _find_padding(self, reading: Reading, found: list[Findings]) -> None:
        """Which would be ham, but for a passage that is spam: innocent text may be a disguise."""
        log_odds = [each.log_odds for each in found]
        for index in padded_among(self.blend, reading, log_odds, self.ham_edge):
            found[index].padded = True

    def _ask_second_opinion(
        self, reading: Reading, sketches: NDArray[Any], found: list[Findings]
    ) -> None:
        """Compute second opinions. One can lower a verdict only to unsure, so ham is skipped."""
        assert self.blend.starter
        features = reading.features
        asked = [index for index, each in enumerate(found) if each.log_odds > self.ham_edge]
        if not asked:
            return
        limits = [found[index].limit for index in asked]
        opinions = self.blend.second_opinion(select(features, asked), np.array(limits))
        held_back = []
        for index, opinion in zip(asked, opinions.tolist(), strict=True):
            each = found[index]
            each.second_opinion = opinion + sum(check.log_odds for check in each.checks)
            each.overruled = each.standing == Standing.MARKED
            if each.second_opinion < self.spam_edge <= each.log_odds and not each.overruled:
                held_back.append(index)
        if not held_back:
            return
        topics = self.blend.starter.topic_sketches(text_only(select(features, held_back)))
        for state, labelled in zip(self._states, self._labelled, strict=True):
            unwanted = labelled.of_unwanted_kind(topics).tolist()
            copies = labelled.copies_of_spam(sketches[held_back]).tolist()
            for index, is_unwanted, is_copy in zip(held_back, unwanted, copies, strict=True):
                each = found[index]
                is_copy = is_copy and self._is_copy_of_spam(state, reading.excerpts[index], each)
                each.overruled |= is_unwanted or is_copy

    def _find_labels_given(self, reading: Reading, found: list[Findings]) -> None:
        for state in reversed(self._states):
            places, known = state.index.find(reading.identities)
            for index in known.nonzero()[0].tolist():
                if (entry := state.index.entries[places[index]])["origin"] == Origin.PERSON:
                    found[index].persons_label = "spam" if spam_among(entry) else "ham"


def _limit(sender: Sender, checks: list[Check]) -> float:
    if AGREES in checks:
        return MAX_AGAINST_CONSISTENT
    is_plain = sender.key and not checks and not sender.link_domains()
    return MAX_AGAINST_NO_LINKS if is_plain else math.inf
