"""A data source, a holdout, and the fits on them, through the cache or on a cluster."""
