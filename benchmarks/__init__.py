"""Measures the product beside the machine's floors. Run `python -m benchmarks --help`."""
