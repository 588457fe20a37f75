"""The bodies that forms and their vendors post, read into submissions."""
