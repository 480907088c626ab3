"""What an administrator chooses about the daemon."""

from dataclasses import dataclass

from spamnb.server.access import Access


@dataclass(frozen=True)
class Config:
    model: str  # the site's
    starter: bool
    access: Access
    workers: int
    max_size: int  # of a message, in bytes
    max_connections: int  # of all the workers together
    timeout: float  # seconds
