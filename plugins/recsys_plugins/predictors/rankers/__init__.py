"""Predictors that score items from a history alone, on ratings and on logs."""
