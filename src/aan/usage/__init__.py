"""What the agents spent, and how long they waited: a ledger, and reports from it."""
