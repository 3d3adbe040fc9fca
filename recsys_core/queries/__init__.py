"""The model as users hold it: ids and titles in; predictions, lists and reasons out."""
