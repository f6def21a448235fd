"""Agent Attention Notifier."""

__version__ = "0.1.0"
