"""Predictors that work from related rows. Neither ever holds a rows × rows matrix."""
