"""All SQL. Each function takes a connection; those that write expect an open transaction."""
