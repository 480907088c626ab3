"""A summary of what a spam filter has learnt, and of its settings."""

from dataclasses import dataclass

from spamnb.filter.model_stack import ModelStack
from spamnb.filter.profile import trusted_servers
from spamnb.filter.scoring import MIN_TRAINED, is_new
from spamnb.store.settings import Settings


@dataclass(frozen=True)
class Status:
    model: str  # where it is
    spam: int  # messages learnt under each label
    ham: int
    by_program: int  # of those, the ones that no person labelled
    pruned: int  # of those, the ones that were evicted, leaving only their labels
    spam_needed: int  # how many more the user must train for their own model to lead
    ham_needed: int
    starter: bool  # whether verdicts still rest mainly on it; later it is a second opinion
    size: int  # bytes
    settings: Settings
    site: str | None  # where the site's model is, if this one is blended with one
    trusted_servers: list[str]  # whose Authentication-Results count


def status_of(models: ModelStack) -> Status:
    with models.locked():
        state, size = models.user.state_and_size()
        states, index = models.states(state), state.index

        servers = {name.decode() for each in states for name in trusted_servers(each.settings)}
        ham, spam = index.count()
        trained_ham, trained_spam = index.trained()
        return Status(
            model=models.user.ledger.database.name,
            spam=spam,
            ham=ham,
            by_program=ham + spam - sum(index.count(index.by_user())),
            pruned=ham + spam - index.count_excerpts(),
            spam_needed=max(MIN_TRAINED - trained_spam, 0),
            ham_needed=max(MIN_TRAINED - trained_ham, 0),
            starter=models.use_starter and all(map(is_new, states)),
            size=size,
            settings=models.settings(*states),
            site=models.site.ledger.database.name if models.site else None,
            trusted_servers=sorted(servers),
        )
