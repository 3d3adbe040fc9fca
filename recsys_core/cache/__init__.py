"""Keys, locks and eviction. It stores values, and knows nothing of what they mean."""
