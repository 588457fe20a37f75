"""One module per step. Every asset, check, job and schedule in this package is loaded."""
