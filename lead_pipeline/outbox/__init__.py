"""All outside work: one queue, one retry policy, one replay."""
