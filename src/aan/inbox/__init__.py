"""The operations of the inbox. Every front end calls these, and holds no rules of its own."""
