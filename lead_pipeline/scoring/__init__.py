"""Intent and fit, from the user's rules."""
