"""Recording which folders a run began to follow, so that undoing it stops that too."""

from collections.abc import Container, Iterator, Sequence

from spamnb.store.journal import Edit
from spamnb.sync import planning
from spamnb.sync.state.plan import FollowedFolder, SyncPlan, looks_like_inbox
from spamnb.sync.state.store import SyncStore

_ACCOUNT = b"account"


def edits_between(before: SyncPlan, after: SyncPlan) -> Iterator[Edit]:
    for source, folder in after.folders.items():
        old = before.folders[source].role if source in before.folders else ""
        if old != folder.role:
            yield Edit("folder", old.encode(), folder.role.encode(), name=source)
    for account in set(after.accounts) - set(before.accounts):
        # A Maildir can be both a folder and an account, so the identity keeps the two edits apart.
        yield Edit("folder", b"", _ACCOUNT, identity=1, name=account)


def revert(store: SyncStore, edits: Sequence[Edit], unfiled: Container[int]) -> None:
    """Undo these edits of the plan, and drop the state of the mail in those folders.

    That lets the mail be learnt again in another role. The states of the `unfiled` messages, which
    this undo moved back, are kept so that they are never filed again.
    """
    plan, dropped = store.plan, set()
    accounts = {edit.name for edit in edits if edit.new == _ACCOUNT}
    plan.accounts = [account for account in plan.accounts if account not in accounts]
    for edit in edits:
        folder = plan.folders.get(source := edit.name)
        if not folder or folder.role.encode() != edit.new:
            continue
        dropped |= {copy.delivery for copy in store.copies.pop(source).values()}
        if old := [role for role in planning.ROLES.values() if role.encode() == edit.old]:
            plan.folders[source] = FollowedFolder(old[0], is_inbox=looks_like_inbox(source))
            store.copies[source] = {}
        else:
            planning.drop(plan, source)
    kept = {copy.delivery for source in plan.folders for copy in store.copies[source].values()}
    for delivery in dropped - kept:
        if delivery.identity not in unfiled:
            store.messages.pop(delivery, None)
    store.save()
