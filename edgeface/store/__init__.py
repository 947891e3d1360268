"""The household in one SQLite database, and the files that are written from it."""
