"""Files and request bodies into submissions, and submissions into leads."""
