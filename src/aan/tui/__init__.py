"""The inbox in a terminal."""
