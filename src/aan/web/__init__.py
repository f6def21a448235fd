"""The page: static files, and the JSON that they read. It holds no rules of its own."""
