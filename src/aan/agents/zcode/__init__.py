"""ZCode."""
