"""Answering complete requests: scoring them, or training on them."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from traceback import extract_tb

from spamnb.errors import SpamnbError
from spamnb.server import protocol
from spamnb.server.models import Models
from spamnb.server.protocol import RefusalError, Request


@dataclass(frozen=True, slots=True)
class Answer:
    reply: bytes
    outcome: str  # for the log
    event: str = ""  # for the metrics: a verdict, what came of training, "refused" or "failed"


def score(
    models: Models, folder: Path | None, requests: Sequence[Request], own_header: bool = False
) -> list[Answer]:
    """Answer requests for one model together, which costs far less than one by one."""
    try:
        marks = models.marks(folder, [request.message for request in requests])
        return [
            Answer(
                protocol.scoring_reply(request, mark, own_header),
                f"{mark.label} points={mark.points:.1f}",
                mark.label,
            )
            for request, mark in zip(requests, marks, strict=True)
        ]
    except Exception as error:
        if len(requests) == 1 or isinstance(error, SpamnbError):
            return [failed(error)] * len(requests)
    # One message may be the cause, and must not take the others with it.
    return [
        answer for request in requests for answer in score(models, folder, [request], own_header)
    ]


def train(models: Models, folder: Path | None, request: Request) -> Answer:
    head, outcome = request.head, "ignored"
    try:
        models.required.check()
        if folder:
            folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not request.message.strip():
            raise RefusalError(os.EX_DATAERR, "the message is empty")
        if head.learn:
            outcome = models.open(folder).learn(request.message, head.learn)
            if folder:  # this may have created it
                models.open(folder).remember_site()
        elif head.forget:
            outcome = "forgotten" if models.open(folder).forget(request.message) else "unknown"
        models.required.check()  # records any path that this has created
    except Exception as error:
        return failed(error)
    changed = outcome in ("new", "relabelled", "forgotten")
    return Answer(
        protocol.tell_reply(head, changed), f"{head.learn or 'message'} {outcome}", outcome
    )


def failed(error: Exception) -> Answer:
    """The cause of a server error is only logged, and the client is told to retry."""
    if isinstance(error, RefusalError):
        return Answer(error.reply(), f"refused with {error.code}: {error}", "refused")
    if isinstance(error, SpamnbError | OSError):
        cause = str(error)
    else:  # its text could quote the mail
        place = extract_tb(error.__traceback__)[-1]
        cause = f"{type(error).__name__} at {place.filename}:{place.lineno}"
    refusal = RefusalError(os.EX_TEMPFAIL, "the filter failed; see its log")
    return Answer(refusal.reply(), f"failed with {refusal.code}: {cause}", "failed")
