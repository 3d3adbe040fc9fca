"""Cache keys, locks and atomic writes."""
