"""What a user chooses about the web server."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Config:
    model: str
    starter: bool
    text: bool  # the model is for texts, though it may not exist yet
    queue: bool  # keep the texts that it is unsure of
    token: str = field(repr=False)
    hosts: frozenset[str]  # that a request's Host may name, besides the address it came to
    workers: int  # processes that classify
    max_size: int  # of a request's body, in bytes
    timeout: float  # seconds, for a request to arrive, and again for its answer
