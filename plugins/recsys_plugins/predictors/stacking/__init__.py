"""`blend` and `cascade`: trees that learn from other predictors, out of fold."""
