"""Metrics of predicted ratings and of recommended lists."""
