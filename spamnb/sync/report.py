"""What a run did, and what went wrong in it."""

from dataclasses import dataclass, field


@dataclass
class SyncErrors:
    """None of these stops a run, and the next run tries again."""

    folders: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)
    budgets: list[str] = field(default_factory=list)  # IMAP download budgets that ran out
    by_source: dict[str, Exception] = field(default_factory=dict, compare=False)  # of `folders`

    def add(self, source: str, error: Exception) -> None:
        """Record that a folder or an account could not be read or filed."""
        self.folders.append(str(error))
        self.by_source.setdefault(source, error)


@dataclass
class SyncReport:
    learnt: int = 0  # labelled by their folder, or by being answered or flagged
    corrected: int = 0
    provisional: int = 0
    verdicts: int = 0  # labelled by the filter's own verdict, which the user did not correct
    sent: int = 0
    filed: int = 0
    sorted: int = 0
    learnt_for_sorting: int = 0
    new_folders: list[str] = field(default_factory=list)  # followed or left out from now on
    errors: SyncErrors = field(default_factory=SyncErrors)

    @property
    def has_changes(self) -> bool:
        counts = self.learnt, self.corrected, self.provisional, self.verdicts, self.sent, self.filed
        return any([*counts, self.sorted, self.learnt_for_sorting])
