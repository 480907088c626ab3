"""Which header fields the filter reads.

Only fields that a sender or a mailing list writes are evidence. What the user's own servers and
mail programs add differs by account, so the filter would learn that all mail to one account is
spam. From another filter's verdict it would learn to copy that filter. No list of such fields is
ever complete, so this is an allowlist.
"""

import re

EVIDENCE = frozenset(
    b"""
    from sender reply-to return-path errors-to date message-id in-reply-to references organization
    mime-version content-type content-transfer-encoding content-disposition content-language
    content-class list-id list-post list-help list-archive list-subscribe list-unsubscribe
    list-unsubscribe-post mailing-list precedence x-beenthere x-mailman-version x-loop
    auto-submitted feedback-id dkim-signature user-agent x-mailer x-mimeole x-accept-language
    thread-index thread-topic importance x-priority x-msmail-priority
    """.split()
)
# Kept in the excerpt, to find the user's own addresses, but not used as features.
RECIPIENTS = frozenset([b"to", b"cc", b"delivered-to", b"x-original-to"])

_SUBJECT_VERDICT = re.compile(
    rb"""^(?: \s*+ (?: [\[{(*][\s*]*+ (?:(?:possible|suspected|probable)\ )? (?:spam|junk)
                      (?: [\s*]*+ score/req )? [\s?:\d./()]{0,14}? [\s*]* [\]})*]++ :?
                    | spam: ) )+ \s*+""",
    re.IGNORECASE | re.VERBOSE,
)


def without_verdict(subject: bytes) -> bytes:
    """
    >>> without_verdict(b"***SPAM*** [SPAM?] Spam and eggs")
    b'Spam and eggs'
    """
    return _SUBJECT_VERDICT.sub(b"", subject[:200]) + subject[200:]
