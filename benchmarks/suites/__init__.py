"""One module per suite. Each has `measure(bench)`, which yields Figures and raises on a wrong result."""
