"""What an administrator chooses about the daemon."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from spamnb.server.access import Access

if TYPE_CHECKING:
    from spamnb.server.metrics import Metrics


@dataclass(frozen=True)
class Config:
    model: str  # where the site's model is
    starter: bool
    access: Access
    workers: int
    max_size: int  # of a message, in bytes
    max_connections: int  # of all the workers together
    timeout: float  # seconds
    own_header: bool = False  # whether to add X-Spamnb-Verdict alone
    metrics: "Metrics | None" = field(default=None, kw_only=True)
