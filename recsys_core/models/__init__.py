"""Fitted models: fitting, predicting, ranking, saving and loading."""
