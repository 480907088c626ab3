"""Finding structure in texts that nobody labelled: groups, and labels inferred by EM."""
