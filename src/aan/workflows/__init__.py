"""Tasks that scripts report through the version-1 event contract."""
