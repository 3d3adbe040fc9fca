"""Matrix factorisation: `als`, and the Gibbs sampler `bayes`."""
