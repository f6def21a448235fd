"""How a database says that it is ours, and of which version. `aan count` imports this."""

import os

APPLICATION_ID = 0x61616E31  # "aan1"
MIGRATIONS = os.path.join(os.path.dirname(__file__), "migrations")


def migrations() -> list[str]:
    """The files of SQL, in order. A database's `user_version` is how many of them it has had."""
    return sorted(name for name in os.listdir(MIGRATIONS) if name.endswith(".sql"))
