"""The HTTP server that authenticates a request, lands it durably and replies."""
