"""One reader for each format: which files belong together, and how they become a table."""
