"""Answers that come by email. They are unverified input, and resolve and approve nothing."""
