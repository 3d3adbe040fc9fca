"""Delimited text, which several formats are made of: its layout, and its rows as columns."""
