"""Probes and tables of pairs in, predictions out."""
