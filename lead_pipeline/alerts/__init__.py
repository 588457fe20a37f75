"""Messages to people, and the error log."""
