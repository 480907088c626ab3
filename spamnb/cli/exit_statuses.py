"""The exit statuses of errors. 0, 1 and 2 are verdicts under --exit-code, so none may use them."""

ERROR = 3
TRY_LATER = 75  # EX_TEMPFAIL, at which a mail server keeps the message in its queue
