"""The daemon: SpamAssassin's spamd protocol in front of `SpamFilter`."""
