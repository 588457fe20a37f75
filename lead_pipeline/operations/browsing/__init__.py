"""What the desk reads. Each query narrows first, so that it stays quick in a store of millions."""
