"""Predictors, from the mean to the blend."""
