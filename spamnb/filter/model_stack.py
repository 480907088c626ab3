"""The models behind one `SpamFilter`: the user's, a site's if there is one, and the starter."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from typing import Any

from spamnb.filter.blend import Blend
from spamnb.filter.judging import Judge
from spamnb.filter.training import learner_for
from spamnb.store.replica import Replica
from spamnb.store.settings import THRESHOLDS, Settings
from spamnb.store.state import State


class ModelStack:
    """Works out the settings in force, and caches a `Judge` until either stored model changes."""

    def __init__(
        self,
        user: Replica,
        site: Replica | None,
        use_starter: bool,
        learner: str | None,
        thresholds: Mapping[str, Any],
    ) -> None:
        self.user, self.site, self.use_starter = user, site, use_starter
        self.learner = learner  # the one that the caller asked for, if any
        self._thresholds = dict(thresholds)  # by name; they override the stored ones
        self._judge: Judge | None = None
        self._judge_key: object = None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads from changing the counts of either model."""
        with self.user.lock, self.site.lock if self.site else nullcontext():
            yield

    def states(self, user: State) -> list[State]:
        """The user's state, followed by the site's current one if there is a site."""
        return [user, self.site.current()] if self.site else [user]

    def settings(self, user: State, site: State | None = None) -> Settings:
        """The user's settings, with the site's as defaults and the caller's as overrides."""
        inherited = {}
        if site and not user.settings.thresholds_set:
            inherited = {name: getattr(site.settings, name) for name in THRESHOLDS}
        if site and user.settings.history == Settings.history:
            inherited["history"] = site.settings.history
        learner = learner_for(user, self.learner)
        return replace(user.settings, learner=learner, **inherited | self._thresholds)

    def judge_of(self, user: State) -> Judge:
        states = self.states(user)
        # The cached judge keeps its states alive, so their ids cannot be reused.
        key = [(id(each), each.revision) for each in states]
        if self._judge is None or self._judge_key != key:
            self._judge = Judge(Blend.of(states, self.use_starter), self.settings(*states))
            self._judge_key = key
        return self._judge

    @property
    def last_judge(self) -> Judge:
        """The judge that `judge_of` returned last."""
        assert self._judge
        return self._judge
