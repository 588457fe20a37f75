"""The tracking sheet: each lead appended once, each later change appended as an update."""
