"""The pages of a mail model."""

from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from spamnb.errors import InputError
from spamnb.filter import SpamFilter
from spamnb.filter.history import DayCounts, HistoryEntry
from spamnb.filter.rules import Rule, pattern_of
from spamnb.sync import corrections
from spamnb.sync.health import health
from spamnb.web.bodies import whole_number
from spamnb.web.colouring import Word, coloured
from spamnb.web.pages import PAGE_SIZE, Notice, Pages, page_number

_DAYS = 30
_VIEWS: dict[str, dict[str, Any]] = {
    "review": {"unlabelled": True, "order": "review"},
    **{
        verdict: {"unlabelled": True, "order": "review", "verdict": verdict}
        for verdict in ("unsure", "spam", "ham")
    },
    "all": {},
}


class MailPages(Pages):
    navigation = {"/": "Review", "/overview": "Overview"}  # noqa: RUF012

    def __init__(self, spam_filter: SpamFilter) -> None:
        super().__init__()
        self._filter, self._history = spam_filter, spam_filter.history

    def own_routes(self) -> list[Route]:
        return [
            Route("/", self.review),
            Route("/message/{number}", self.why),
            Route("/overview", self.overview),
            self.action("/mark", self.mark),
            self.action("/rule", self.rule),
            self.action("/thresholds", self.thresholds),
        ]

    def review(self, request: Request) -> Response:
        search, page = request.query_params.get("q", "").strip(), page_number(request)
        if (view := request.query_params.get("show", "all" if search else "review")) not in _VIEWS:
            raise InputError(f"show is one of {', '.join(_VIEWS)}")
        entries = self._history.search(
            search, limit=PAGE_SIZE + 1, offset=(page - 1) * PAGE_SIZE, **_VIEWS[view]
        )
        return self.render(
            request,
            "mail_review.html",
            rows=[(entry, self._sender_rule(entry)) for entry in entries[:PAGE_SIZE]],
            page=page,
            has_more=len(entries) > PAGE_SIZE,
            search=search,
            view=view,
            has_history=bool(entries or self._history.search(limit=1)),
            recording=None if entries else self._filter.status().settings.history,
            health=health(self._filter.storage),
        )

    def why(self, request: Request) -> Response:
        entry = self._entry(request.path_params["number"])
        excerpt = self._history.excerpt(entry.number)
        explanation = self._history.explain(entry.number)

        def words(text: bytes, kind: str) -> list[Word]:
            values = {clue.text: clue.log_odds for clue in explanation.clues if clue.kind == kind}
            return coloured(text.decode(errors="replace"), values)

        return self.render(
            request,
            "mail_why.html",
            entry=entry,
            sender=self._sender_rule(entry),
            explanation=explanation,
            subject=words(excerpt.subject, "subject"),
            text=words(excerpt.text, "word"),
            unseen=excerpt.unseen.decode(errors="replace"),
        )

    def overview(self, request: Request) -> Response:
        counted = {counts.day: counts for counts in self._history.daily_counts()}
        days = [date.today() - timedelta(back) for back in range(_DAYS, -1, -1)]
        return self.render(
            request,
            "mail_overview.html",
            days=[counted.get(day, DayCounts(day)) for day in days],
            most_verdicts=max((c.ham + c.unsure + c.spam for c in counted.values()), default=0),
            health=health(self._filter.storage),
            status=self._filter.status(),
            rules={action: self._filter.rules.list(action) for action in ("allow", "block")},
        )

    def mark(self, form: dict[str, str]) -> Notice:
        entry, label = self._entry(form.get("number", "")), form.get("label", "")
        done = corrections.correct(self._filter, entry.number, label)
        text = f"Marked “{entry.subject[:60] or 'no subject'}” as {label}"
        if done.problem:
            text += f", but could not move it: {done.problem}"
        elif done.moved_to:
            text += f", and moved it to {done.moved_to.rpartition('/')[2]}"
        return self._notice(f"{text}.", done.run)._replace(is_warning=bool(done.problem))

    def rule(self, form: dict[str, str]) -> Notice:
        action, pattern = form.get("action", ""), pattern_of(form.get("sender", ""))
        rules = self._filter.rules
        changes: dict[str, tuple[Callable[[str], object], str]] = {
            "allow": (rules.allow, f"Mail from {pattern} is allowed from now on."),
            "block": (rules.block, f"Mail from {pattern} is blocked from now on."),
            "remove": (rules.remove, f"Mail from {pattern} has no rule of its own now."),
        }
        if action not in changes:
            raise InputError("an action is allow, block or remove")
        change, text = changes[action]
        with self._filter.undo.recording(f"web: {action} {pattern}") as recording:
            change(pattern)
        return self._notice(text, recording.number)

    def thresholds(self, form: dict[str, str]) -> Notice:
        try:
            ham, spam = float(form["ham"]), float(form["spam"])
        except (KeyError, ValueError):
            raise InputError("each threshold is a number between 0 and 1") from None
        with self._filter.undo.recording("web: thresholds") as recording:
            self._filter.configure(ham_threshold=ham, spam_threshold=spam)
        return self._notice(f"Ham is now up to {ham}, and spam from {spam}.", recording.number)

    def _notice(self, text: str, run: int | None) -> Notice:
        return Notice(text, None if run is None else partial(self._undo_run, run))

    def _undo_run(self, run: int) -> Notice:
        moved = corrections.undo(self._filter, run).moves
        return Notice("Undone, and the message is back where it was." if moved else "Undone.")

    def _entry(self, number: str) -> HistoryEntry:
        try:
            return self._history.get(whole_number(number, "an entry", 1, 2**63))
        except InputError:
            raise HTTPException(
                404, "that message is not in the history, which keeps 30 days"
            ) from None

    def _sender_rule(self, entry: HistoryEntry) -> tuple[str, Rule | None] | None:
        """The address to allow or block, and the rule that applies to it."""
        with suppress(InputError):
            if "@" in (address := pattern_of(entry.sender)):  # "From: *@example.org" is a domain
                return address, self._filter.rules.match(address)
        return None
