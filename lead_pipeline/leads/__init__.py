"""The lead, its states, normalising, validation and identity. No I/O."""
