"""From what happened to a message to its label. Start with `rules`, and then `labeller`."""
