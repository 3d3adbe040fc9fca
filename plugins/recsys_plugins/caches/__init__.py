"""File formats for models and parsed data."""
