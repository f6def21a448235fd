"""Sets up the ways to reach a person who is away, and says how they stand."""
