"""How each followed account is doing: its last good run, its current error, and what to do next."""

import json
import shlex
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal, NamedTuple

from spamnb.errors import ModelError
from spamnb.mail.sources.imap.errors import LoginRefusedError, NoSecretError, ThrottledError
from spamnb.store.storage import Storage
from spamnb.sync.state.plan import DAY, SyncPlan
from spamnb.sync.state.store import SyncStore

# "unknown" is an account with no run on record, as after an upgrade or an interrupted setup.
Condition = Literal["ok", "unknown", "throttled", "failing", "overdue"]

OVERDUE_SECONDS = 2 * DAY

_KEY = "sync health"
_HEARTBEAT_SECONDS = 60  # --watch runs every few seconds, and each write goes to disk


@dataclass(frozen=True)
class AccountHealth:
    account: str  # an IMAP account, a tree, or a folder on disk that is followed by itself
    condition: Condition
    last_good_run: int | None  # Unix time, to within a minute
    error: str | None  # of the last run; it may quote a server, so escape it for display
    failing_since: int | None
    advice: str | None  # what to do next


@dataclass(frozen=True)
class Health:
    accounts: tuple[AccountHealth, ...]  # empty if sync is not in use

    @property
    def ok(self) -> bool:
        return not any(each.condition in ("failing", "overdue") for each in self.accounts)


class _Record(NamedTuple):
    last_good_run: int | None = None
    failing_since: int | None = None
    error: str | None = None
    cause: str | None = None  # "login", "no secret", "throttling" or "other"


def health(storage: Storage) -> Health:
    """The health of a model's accounts, from `SpamFilter.storage`. No server is contacted."""
    records, now = _read(storage), time.time()
    accounts = SyncStore(storage).plan.all_accounts()
    return Health(tuple(_assess(each, records.get(each, _Record()), now) for each in accounts))


def record_run(storage: Storage, plan: SyncPlan, failures: Mapping[str, Exception]) -> None:
    """Record a run's outcome. `failures` are by folder or account, and the others did well."""
    now, before = int(time.time()), _read(storage)
    errors = {plan.account_of(source): error for source, error in reversed([*failures.items()])}
    records = {}
    for account in plan.all_accounts():
        old = before.get(account, _Record())
        if error := errors.get(account):
            since, text = old.failing_since or now, str(error) or type(error).__name__
            records[account] = _Record(old.last_good_run, since, text, _cause(error))
        else:
            is_fresh = not old.error and 0 <= now - (old.last_good_run or 0) < _HEARTBEAT_SECONDS
            records[account] = old if is_fresh else _Record(now)
    if records != before:
        with suppress(ModelError):  # the account is then shown as overdue
            storage.write_metadata({_KEY: json.dumps(records).encode()}, expected={})


def _read(storage: Storage) -> dict[str, _Record]:
    [stored] = storage.read_metadata(_KEY)
    records = json.loads(bytes(stored or b"{}"))
    return {account: _Record(*fields) for account, fields in records.items()}


def _cause(error: Exception) -> str:
    if isinstance(error, LoginRefusedError):
        return "login"
    if isinstance(error, NoSecretError):
        return "no secret"
    return "throttling" if isinstance(error, ThrottledError) else "other"


def _assess(account: str, record: _Record, now: float) -> AccountHealth:
    name = shlex.quote(account)
    is_overdue = now - (record.last_good_run or record.failing_since or now) > OVERDUE_SECONDS
    condition: Condition
    if record.cause == "login":
        condition, advice = "failing", f"give it a password that works: spamnb setup {name}"
    elif record.cause == "no secret":
        condition, advice = "failing", f"unlock its password, or save one: spamnb setup {name}"
    elif record.cause == "throttling" and not is_overdue:
        condition, advice = "throttled", "nothing: sync resumes when the server allows it"
    elif record.error:
        condition, advice = "failing", "put the error right, and run: spamnb sync"
    elif is_overdue:
        condition, advice = "overdue", f"run `spamnb sync`, or keep it running: spamnb setup {name}"
    elif record.last_good_run:
        condition, advice = "ok", None
    else:
        condition, advice = "unknown", f"run `spamnb sync`, or finish: spamnb setup {name}"
    return AccountHealth(
        account, condition, record.last_good_run, record.error, record.failing_since, advice
    )
