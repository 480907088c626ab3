"""Text in, sparse vectors out."""
