"""Stand-ins that fail on demand, and the demo and drills built on them."""
