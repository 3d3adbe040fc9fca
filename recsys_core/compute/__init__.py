"""Threads, kernels, memory and clusters."""
