"""How much may be downloaded from an account in a day."""

# Gmail suspends IMAP at 2,500 MB a day, and the user's own mail programs count towards that.
DAILY_BUDGET = 750 * 10**6
