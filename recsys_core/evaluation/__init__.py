"""Comparing and tuning predictors on held-out ratings."""
