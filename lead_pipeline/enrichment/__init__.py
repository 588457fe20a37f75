"""Company facts for each lead's domain."""
