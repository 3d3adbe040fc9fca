"""A fitted predictor, by index: fitting it, ranking with it, and its file."""
