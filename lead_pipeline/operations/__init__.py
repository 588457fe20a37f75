"""What an operator asks of the store: the books, status, traces and exports."""
