"""`blend`: a tree model on the errors of other predictors."""
