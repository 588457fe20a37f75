"""Taking submissions out again: withdrawal, erasure and retention. The books go on balancing."""
