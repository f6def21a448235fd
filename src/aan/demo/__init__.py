"""Sample data on a temporary database, for `aan demo` and the screenshots."""
