"""Which header fields are evidence.

A verdict, ours or another filter's, would teach the filter to copy it, and can be forged. A
mailbox's bookkeeping is there when mail is learnt, and missing when it is delivered.
"""

import re
from functools import lru_cache

_VERDICTS = rb"""
    spam | junk | bogosity | phish | bayes | virus | clam | amavis | mailscanner | scanned
  | crm114 | razor | pyzor | ^x-dcc | ^x-assp | ^x-sa- | ^x-text-classification | ^x-popfile
  | ^x-barracuda | ^x-proofpoint | ^x-forefront | ^x-mimecast | ^x-ironport | ^x-ipas | ^x-cmae
  | ^x-cnfs | ^x-tm-as | ^x-pmx | ^x-vade | ^x-vr- | ^x-ui-(out)?filter | ^x-yahoofilteredbulk
  | ^x-rcpt-score | ^x-canit | ^x-hashcash | ^x-message-(delivery|info|status)$
  | ^x-ms-exchange-organization-[sp]cl$ | ^x-icl-score | ^x-clx- | ^x-mail-?filter
"""
_BOOKKEEPING = rb"""
    ^(x-)?status$ | ^x-keywords$ | ^x-label$ | ^x-uidl?$ | ^x-imap | ^content-length$ | ^lines$
  | ^x-mozilla- | ^x-account-key$ | ^x-evolution | ^x-gm(ail)?-(labels|thrid|msgid)$ | ^x-kmail-
  | ^x-folder | ^x-offlineimap | ^x-tuid$ | ^x-getmail- | ^x-fetchmail | ^x-sieve | ^x-mutt-
  | ^x-claws- | ^x-sylpheed- | ^x-vm- | ^x-gnus- | ^xref$ | ^x-from-line$ | ^x-mh | ^replied$
  | ^forwarded$ | ^x-pop3- | ^x-apple-mail- | ^x-last-seen
"""
_NO_EVIDENCE = re.compile(
    _VERDICTS + b"|" + _BOOKKEEPING + b"| ^subject$", re.VERBOSE | re.IGNORECASE
)
_SUBJECT_VERDICT = re.compile(
    rb"""^(?: \s*+ (?: [\[{(*][\s*]*+ (?:(?:possible|suspected|probable)\ )? (?:spam|junk)
                      (?: [\s*]*+ score/req )? [\s?:\d./()]{0,14}? [\s*]* [\]})*]++ :?
                    | spam: ) )+ \s*+""",
    re.IGNORECASE | re.VERBOSE,
)


@lru_cache(maxsize=2048)
def is_evidence(name: bytes) -> bool:
    """Whether a field counts as part of the header. The subject does not: it is read as text.

    >>> [is_evidence(name) for name in (b"from", b"x-spam-flag", b"x-bogosity", b"status")]
    [True, False, False, False]
    """
    return len(name) < 100 and not _NO_EVIDENCE.search(name)


def without_verdict(subject: bytes) -> bytes:
    """
    >>> without_verdict(b"***SPAM*** [SPAM?] Spam and eggs")
    b'Spam and eggs'
    """
    return _SUBJECT_VERDICT.sub(b"", subject[:200]) + subject[200:]
