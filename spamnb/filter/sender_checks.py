"""What the sender's own consistency, and the user's server, add to a message's log-odds.

Of real receipts, newsletters and campaign mail, 80% to 90% link to their From domain or carry its
name; of recent spam, 14% does. But a spammer can own a domain, so no check makes a message ham.
"""

from collections.abc import Container
from typing import NamedTuple

from spamnb.mail.authentication import Authenticity
from spamnb.mail.sender import Sender


class Check(NamedTuple):
    reason: str
    log_odds: float


FORGED = Check("your server says that the sender is forged", 3.0)
AGREES = Check("the sender's domain agrees with the name or the links", -2.0)
VERIFIED = Check("your server has verified the sender's domain", -1.0)
DISAGREES = Check("neither the name nor a link agrees with the sender's domain", 2.0)
REPLIES_ELSEWHERE = Check("replies go to someone other than the sender", 0.5)


def check_sender(sender: Sender, trusted: Container[bytes]) -> list[Check]:
    if not sender.fields.get(b"from"):
        return []
    authenticity = sender.authenticity(trusted) if trusted else Authenticity.UNKNOWN
    if authenticity == Authenticity.FORGED:
        return [FORGED]
    if sender.links_agree() or sender.name_agrees():
        checks = [AGREES, VERIFIED] if authenticity == Authenticity.VERIFIED else [AGREES]
    else:
        checks = [DISAGREES] if sender.link_domains() and not sender.is_at_public_provider else []
    if sender.replies_go_elsewhere():
        checks.append(REPLIES_ELSEWHERE)
    return checks
