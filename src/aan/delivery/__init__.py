"""The attention policy, and the outbox."""
